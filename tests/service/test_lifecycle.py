import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.servers import eventually


@pytest.fixture
def dataset(api):
    return api.upload(blobs(), target="y")["id"]


def test_submission_and_progress(api, dataset):
    spec = {"datasets": [dataset], "methods": [{"estimator": "svm", "grid": {"C": [1, 10]}}], "seed": 2**32 - 1}
    response = api.post("/v1/experiments", json=spec)
    assert response.status_code == 201
    seen = []

    def finished():
        seen.append(ok(api.get(response.headers["location"])))
        return seen[-1]["status"] == "succeeded"

    eventually(finished)
    done = [info["progress"]["done"] for info in seen]
    assert done == sorted(done)
    assert seen[-1]["progress"] == {"done": 110, "total": 110}
    assert api.items("/v1/experiments", status="succeeded", limit=3)[0] == seen[-1]
    refusal(api.post(f"{response.headers['location']}/cancel"), 409)
    refusal(api.post(f"{response.headers['location']}/resume"), 409)


def test_cancel_keeps_finished_cells_and_resume_completes(api, dataset, tmp_path):
    methods = [{"estimator": "lda"}, {"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}]
    experiment = api.submit(datasets=[dataset], methods=methods, reuse=False)
    eventually(lambda: experiment.done and list(tmp_path.iterdir()))
    assert ok(api.post(f"{experiment.url}/cancel"))["status"] == "cancelled"
    kept = ok(experiment.get("scores"))
    assert kept["items"] and kept["complete"] is False
    assert experiment.get("scores", format="csv").headers["x-complete"] == "false"
    assert "INCOMPLETE" in experiment.get("plots/boxplot.svg").text
    first_page = ok(experiment.get("splits", limit=1))

    (tmp_path / "open").touch()
    ok(api.post(f"{experiment.url}/resume"))
    assert experiment.wait().tables() == api.run(datasets=[dataset], methods=methods, reuse=False).tables()
    assert all(item in experiment.items("scores") for item in kept["items"])
    assert ok(api.get(first_page["next"]))["complete"] is False
    assert "INCOMPLETE" not in experiment.get("plots/boxplot.svg").text


def test_deleting_a_running_experiment_frees_the_workers(api, dataset, tmp_path):
    stuck = api.submit(datasets=[dataset], methods=[{"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}])
    eventually(lambda: len(list(tmp_path.iterdir())) == 2)
    assert api.delete(stuck.url).status_code == 204
    assert api.run(datasets=[dataset], methods=[{"estimator": "lda"}], reuse=False).done == 10


def test_a_fit_that_raises_fails_only_its_cell(api, dataset):
    methods = [
        {"name": "partly", "estimator": "troublemaker", "grid": {"act": ["raise", "behave"]}},
        {"name": "never", "estimator": "troublemaker", "params": {"act": "raise"}},
    ]
    experiment = api.run(datasets=[dataset], methods=methods, outer={"repeats": 2})
    info = experiment.info
    assert info["failed_cells"] == len(experiment.items("failures")) == 2 * 5 + 2
    assert [item["params"] for item in experiment.items("best-params")] == [{"act": "behave"}] * 2
    assert info["warnings"][0]["code"] == "no_results"
    assert "'never'" in warnings_of(info)["no_results"]
    assert [(item["method"], item["reason"]) for item in info["without_results"]] == [
        ("never", "RuntimeError: asked to fail")
    ]
    for item in experiment.items("scores", method="never") + experiment.items("summary", method="never"):
        assert item.get("value", item.get("mean")) is None
        assert "asked to fail" in item["reason"]
    assert "no results" in experiment.get("plots/boxplot.svg").text


def test_an_experiment_without_any_result_fails(api, dataset):
    experiment = api.submit(datasets=[dataset], methods=[{"estimator": "knn", "grid": {"n_neighbors": [500]}}])
    assert "n_neighbors" in experiment.wait("failed").info["error"]
    assert "Every candidate" in experiment.items("best-params")[0]["reason"]


def test_a_solver_that_does_not_converge_is_reported(api, dataset):
    experiment = api.run(datasets=[dataset], methods=[{"estimator": "mlp", "params": {"max_iter": 2}}])
    assert "in 10 cells: ConvergenceWarning" in warnings_of(experiment.info)["fit_warning"]


def test_the_search_finds_any_part_whatever_its_case_or_the_space_around_it(api):
    dataset = api.upload(blobs(), name="Straße 7", target="y")["id"]
    spec = {"datasets": [dataset], "methods": [{"estimator": "dummy"}], "outer": {"repeats": 1}}
    experiment = api.run(name="Études ΩMEGA_1", tags=["Zürich-pilot"], **spec)
    for search in ("études ", " ωmega", "e\u0301tudes", "ZÜRICH-p", "STRASSE 7", experiment.id[:12].upper()):
        assert [info["id"] for info in api.items("/v1/experiments", search=search)] == [experiment.id], search
    assert api.items("/v1/experiments", search="ΩMEGA%1") == []
