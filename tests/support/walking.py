"""Call every route and every page about one study.

The routes come from the OpenAPI document and the pages from the dashboard, so new ones are walked too. A new kind of
path parameter needs a line in `_values_after`, and a new route with a body needs one in `_bodies`.
"""

import re
from dataclasses import dataclass, field
from itertools import product

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from doubleloop.dashboard.app import install
from doubleloop.results import PLOTS, TABLES
from support.api import ok

METHOD = "m"
_PARAMETER = re.compile(r"\{(\w+)(?::\w+)?\}")
# What was made from something is deleted before it.
_ORDER_OF_DELETION = ("evaluations", "analyses", "models", "experiments", "datasets")


@dataclass(frozen=True)
class Study:
    """The ids and names of a dataset, a cohort, and one job of each kind."""

    dataset: str
    dataset_name: str
    cohort: str
    cohort_name: str
    experiment: str
    experiment_name: str
    analysis: str
    model: str
    evaluation: str


@dataclass(frozen=True)
class Call:
    """One request. `route` is its path before the parameters were filled in."""

    method: str
    route: str
    path: str
    # As httpx takes them.
    options: dict = field(default_factory=dict)

    def mentions(self, text):
        return text in f"{self.path} {self.options}"

    def send(self, api):
        response = api.request(self.method, self.path, **self.options)
        if self.route == "/demo" and response.is_success:  # It would keep the worker busy for long.
            api.delete(f"/v1/experiments/{response.json()['id']}")
        return response


def set_up_study(api, dataset, cohort, name):
    """Runs an experiment on `dataset`, with an analysis, and a final model that is evaluated on `cohort`.

    Both are descriptions of stored datasets.
    """
    methods = [{"estimator": "lda", "name": METHOD}]
    experiment = api.run(name=name, datasets=[dataset["id"]], methods=methods, outer={"repeats": 3})
    analysis = experiment.analyse("permutation_test", METHOD, permutations=3).wait()
    model = ok(api.post(f"{experiment.url}/models", json={"method": METHOD}))["id"]
    assert ok(api.get(f"/v1/models/{model}", params={"wait": 120}))["status"] == "succeeded"
    evaluation = ok(api.post(f"/v1/models/{model}/evaluations", json={"dataset": cohort["id"]}))["id"]
    datasets = (dataset["id"], dataset["name"], cohort["id"], cohort["name"])
    return Study(*datasets, experiment.id, name, analysis.id, model, evaluation)


def calls_about(api, study, *, every_result=True):
    """A call of each route and page: first those that read, then those that change, and last the deletions.

    Without `every_result`, a route that takes the name of a plot or a table is called for one of them.
    """
    calls = []
    for method, route, query_names in [*_routes(api), *_pages()]:
        for path, options in product(_paths(route, study, every_result), _options(method, route, query_names, study)):
            calls.append(Call(method, route, path, options))
    return sorted(calls, key=_place)


def walk(api, study, *, every_result=True):
    """Each call about the study, with its response. A key that may delete the study has done so by the end."""
    for call in calls_about(api, study, every_result=every_result):
        yield call, call.send(api)


def _routes(api):
    for route, operations in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            yield method.upper(), route, [each["name"] for each in operation.get("parameters", ())]


def _pages():
    app = FastAPI(openapi_url=None)
    install(app)
    for route in iter_route_contexts(app.routes):
        for method in route.methods or ():
            # Pages read their queries by hand, and pass over what they do not know.
            yield method, route.path, ["dataset", "like", "search", "subject"]


def _place(call):
    if call.method != "DELETE":
        return 0 if call.method == "GET" else 1
    return 2 + min(index for index, kind in enumerate(_ORDER_OF_DELETION) if kind in call.route)


def _values_after(study, every_result):
    """The values of a path parameter, by the segment before it."""
    return {
        "datasets": [study.dataset, study.dataset_name, study.cohort, study.cohort_name],
        "experiments": [study.experiment],
        "analyses": [study.analysis],
        "models": [study.model],
        "evaluations": [study.evaluation],
        "plots": list(PLOTS) if every_result else ["roc"],
        "tables": list(TABLES) if every_result else ["predictions"],
    }


def _paths(route, study, every_result):
    values_after = _values_after(study, every_result)
    choices = []
    for parameter in _PARAMETER.finditer(route):
        before = route[: parameter.start()].rstrip("/").rpartition("/")[2]
        assert parameter[1] == "format" or before in values_after, f"Give the values of {parameter[0]} in {route}."
        choices.append(["svg"] if parameter[1] == "format" else values_after[before])
    template = _PARAMETER.sub("{}", route)
    return [template.format(*values) for values in product(*choices)]


def _options(method, route, query_names, study):
    if method != "GET":
        return _bodies(study).get(route, [{}]) if method != "DELETE" else [{}]
    if _PARAMETER.search(route):
        return [{"params": {"by": "x0", "cuts": "0"}}] if route.endswith("/subgroups") else [{}]
    queries = {
        "dataset": [study.dataset, study.dataset_name],
        "like": [study.experiment],
        "name": [study.experiment_name],
        "search": [study.experiment_name, study.dataset_name],
        "subject": [study.experiment, study.dataset_name],
    }
    return [{}, *({"params": {name: value}} for name in query_names for value in queries.get(name, ()))]


def _bodies(study):
    """What to send to each route that takes a body."""

    def as_json(*bodies):
        return [{"json": body} for body in bodies]

    names = (study.dataset, study.dataset_name, study.cohort, study.cohort_name)
    specs = as_json(
        *({"datasets": [name], "methods": [{"estimator": "lda"}], "outer": {"repeats": 2}} for name in names)
    )
    cohorts = as_json({"dataset": study.cohort}, {"dataset": study.cohort_name})
    analysis = as_json({"kind": "permutation_test", "method": METHOD, "permutations": 2})
    file = [{"files": {"file": ("walked.csv", "x0,y\n1,a\n2,b\n3,a\n4,b\n")}}]
    return {
        "/v1/datasets": file,
        "/v1/datasets/preview": file,
        "/v1/datasets/{reference}/derive": as_json(
            {"name": "derived", "where": {"x0": {"min": -1}}},
            {"name": "joined", "join": {"dataset": study.cohort, "on": "x0"}},
        ),
        "/v1/datasets/{reference}/hold-back": as_json({"name": "held", "fraction": 0.3}),
        "/v1/experiments": specs,
        "/v1/experiments/validate": specs,
        "/v1/experiments/{id}": as_json({"words": {"rows": "patients"}}),
        "/v1/experiments/{id}/predictions": [{"params": {"method": METHOD}, "json": []}],
        "/v1/experiments/{id}/plot-links": as_json({}),
        "/v1/experiments/{id}/analyses": analysis,
        "/v1/experiments/{id}/analyses/validate": analysis,
        "/v1/experiments/{id}/models": as_json({"method": METHOD}),
        "/v1/models/{model}/updates": cohorts,
        "/v1/models/{model}/evaluations": cohorts,
        "/v1/models/{model}/predictions": as_json({"rows": [{"x0": 1}]}),
        "/v1/models/{model}/file-predictions": file,
        "/v1/folds": as_json({"labels": [0, 1, 0, 1], "folds": 2}),
        "/v1/sample-size": as_json({"task": "classification", "parameters": 5, "prevalence": 0.3, "auc": 0.8}),
        "/new/check": specs,
        "/upload/preview": file,
        "/models/{id}/predictions": file,
        "/models/{id}/patient": as_json({"x0": "1"}),
    }
