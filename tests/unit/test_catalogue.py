from pkgutil import resolve_name

import pytest
from sklearn.model_selection import ParameterGrid

from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.steps import STEPS
from doubleloop.methods.spec import Method
from doubleloop.spec.labels import infer_positive, label_of, ordered
from doubleloop.tuning.base import History
from support.needs import libraries

# Those with a title are fitted by other means, and the boosters have no checks of their own to compare with.
VARIANTS = {
    variant.path: variant
    for learner in (ESTIMATORS | STEPS).values()
    for variant in learner.variants()
    if not (variant.title or learner.takes_raw_columns or variant.path.endswith("RFE"))
}
PROBES = [None, True, -1, 0, 1, 2, 300, 0.0, 0.3, 0.7, 1.0, 2.5, "auto", "balanced", "sqrt", "all", [1, 2]]


@pytest.mark.parametrize("path", VARIANTS)
def test_defaults_and_accepted_values_are_scikit_learns(path):
    libraries(*VARIANTS[path].libraries)
    cls = resolve_name(path)
    for name, parameter in VARIANTS[path].parameters.items():
        if name == "score_func":
            continue
        expected = cls().get_params()[name]
        assert parameter.default == (list(expected) if isinstance(expected, tuple) else expected), name
        words = [word for word in parameter.accepts.words.split('"')[1::2] if word != "inverse_positive"]
        for value in filter(parameter.accepts.holds, PROBES + words):
            if name != "constant":  # A label, which is translated to a code.
                cls(**{name: parameter.accepts.convert(value)})._validate_params()


def test_a_grid_expands_as_in_scikit_learn():
    grid = [{"gamma": [0.1, 0.01], "C": [10, 1], "select_k_best.k": [1, 2]}, {}, {"kernel": ["linear"]}]
    assert Method(estimator="svm", grid=grid).tuner().propose(History(0)).candidates == list(ParameterGrid(grid))


def test_labels():
    assert {label_of(value) for value in (1, 1.0, "1", "+1", "1.0", "1e0")} == {"1"}
    assert len({label_of(value) for value in ("hid", "hId", "12345678901234567890", "12345678901234567891")}) == 4
    assert (ordered(["10", "2", "-1"]), ordered(["10", "2", "x"])) == (["-1", "2", "10"], ["10", "2", "x"])
    pairs = [["2", "10"], ["No", "Yes"], ["FALSE", "TRUE"], ["+", "-"], ["bad", "good"]]
    assert list(map(infer_positive, pairs)) == ["10", "Yes", "TRUE", "+", None]
