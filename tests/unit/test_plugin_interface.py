"""What plug-ins import, today and under the names of release 0.1.0."""

import inspect
import re

import numpy as np

from doubleloop import plugins
from doubleloop.spec import parameters
from support.needs import ROOT

POSITIONAL = {
    "Component": "description classification regression preprocess aliases probabilities native_multilabel "
    "shared_axes provider",
    "Variant": "path parameters grid conflict",
    "Parameter": "default accepts description simpler",
    "Values": "words holds convert",
    "whole": "least most",
    "list_of": "item",
    "interval": "end",
    "number": "",
    "one_of": "",
}
OTHERS = "ANY BOOLEAN NOT_NEGATIVE NULL POSITIVE RANDOM_STATE SHARE TEXT WEIGHT_BY_LABEL Params Task is_printable"


def test_a_plug_in_of_the_first_release_loads():
    from doubleloop.spec.parameters import Component, Parameter, Variant, number

    variant = Variant("lab_models:NearestMedian", {"power": Parameter(1.0, number(above=0), "The power.")})
    learner = Component("The class whose median is nearest.", classification=variant, probabilities=False)
    assert Component is plugins.Component is plugins.Learner
    assert [learner.variant(task) for task in ("classification", "multilabel")] == [variant, variant]
    assert learner.variant("regression") is None
    assert Component("A regressor.", None, variant).variant("regression") is variant


def test_the_first_releases_names_keep_their_arguments():
    assert [name for name in OTHERS.split() if not hasattr(parameters, name)] == []
    for name, expected in POSITIONAL.items():
        arguments = inspect.signature(getattr(parameters, name)).parameters.values()
        assert [each.name for each in arguments if each.kind == each.POSITIONAL_OR_KEYWORD] == expected.split(), name
    assert list(inspect.signature(parameters.number).parameters) == ["above", "least", "below", "most"]


def test_every_name_and_field_is_documented():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/plugins.md").read_text()))
    described = (plugins.Learner, plugins.Variant, plugins.Parameter)
    fields = {name for each in described for name in inspect.signature(each).parameters}
    assert {*plugins.__all__, *fields} - documented == set()


def test_the_documented_example_describes_its_class():
    script, _ = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    exec(script, found := {})
    variant = found["NEAREST_MEDIAN"].variant("classification")
    model = found["NearestMedian"]()
    assert {name: each.default for name, each in variant.parameters.items()} == model.get_params()
    assert model.fit(np.array([[0], [9]]), np.array([0, 1])).predict(np.array([[8]])).tolist() == [1]
