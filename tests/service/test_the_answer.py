"""The answer follows what is done after an experiment: a permutation test, a final model and its validation."""

import html

import pytest

from support.api import ok
from support.data import blobs

pytestmark = pytest.mark.slow

METHODS = [{"estimator": "dummy"}, {"estimator": "lda"}, {"estimator": "naive_bayes"}]
OUTER = {"kind": "kfold", "folds": 3}


@pytest.fixture
def experiment(embedded):
    dataset = embedded.upload(blobs(rows=90), target="y")["id"]
    return embedded.run(datasets=[dataset], methods=METHODS, metrics=["roc_auc"], outer=OUTER)


def test_a_permutation_test_decides_once_it_is_large_enough(experiment):
    before = experiment.get("answer")
    (answer,) = before.json()["items"]
    experiment.analyse("permutation_test", method=answer["recommended"], permutations=9).wait()
    assert experiment.items("answer") == [answer]

    experiment.analyse("permutation_test", method=answer["recommended"], permutations=49).wait()
    after = experiment.get("answer")
    (decided,) = after.json()["items"]
    assert decided["p_chance"] == pytest.approx(1 - (1 - 1 / 50) ** 2)
    assert (decided["beats_chance"], "permutation test, p = 0.04" in decided["headline"]) == (True, True)
    assert after.headers["etag"] != before.headers["etag"]


def test_a_p_of_exactly_the_level_shows_a_signal(embedded):
    dataset = embedded.upload(blobs(rows=90), target="y")["id"]
    experiment = embedded.run(datasets=[dataset], methods=[{"estimator": "lda"}], metrics=["roc_auc"], outer=OUTER)
    experiment.analyse("permutation_test", method="lda", permutations=19).wait()
    (answer,) = experiment.items("answer")
    assert (answer["p_chance"], answer["beats_chance"]) == (0.05, True)


def test_the_final_model_states_the_answers_figure_and_its_validation_joins_the_answer(embedded, experiment):
    (answer,) = experiment.items("answer")
    created = embedded.post(f"{experiment.url}/models", json={"method": answer["recommended"]}).json()
    model = ok(embedded.get(f"/v1/models/{created['id']}", params={"wait": 60}))
    figures = ["expected", "expected_low", "expected_high"]
    assert [model[name] for name in figures] == [answer[name] for name in figures]
    sentence = answer["headline"].partition("On new data")[2].partition(").")[0]
    assert sentence in html.unescape(embedded.get(f"/models/{model['id']}").text)

    evaluations = f"/v1/models/{model['id']}/evaluations"
    embedded.post(evaluations, json={"dataset": experiment.info["spec"]["datasets"][0]["dataset"]})
    # One on the training rows is only a further try.
    (then,) = experiment.items("answer")
    assert ("external rows" in then["headline"], then["tries"]) == (False, answer["tries"] + 1)

    later = embedded.upload(blobs(rows=70).assign(x0=lambda rows: rows.x0 + 0.01), target="y")
    score = embedded.post(evaluations, json={"dataset": later["id"]}).json()["scores"][0]["value"]
    headline = experiment.items("answer")[0]["headline"]
    assert f"On 70 external rows ({later['name']}), it reached AUC {score:.2f}"[:-1] in headline


def test_a_method_that_fails_on_two_datasets_does_not_take_them_from_the_others(embedded):
    frames = [blobs(rows=12 if seed < 2 else 60, seed=seed) for seed in range(8)]
    datasets = [embedded.upload(frame, target="y")["id"] for frame in frames]
    methods = [*METHODS[:2], {"estimator": "knn", "params": {"n_neighbors": 15}}]
    experiment = embedded.run(datasets=datasets, methods=methods, outer=OUTER)
    assert {(row["method"], row["datasets"]) for row in experiment.items("ranks")} == {("dummy", 8), ("lda", 8)}
    (answer,) = experiment.items("answer")
    assert (answer["winner"], answer["recommended"], answer["beats_chance"]) == ("lda", "lda", True)


def test_the_survival_svms_coefficients_point_the_way_of_coxs(embedded):
    frame = blobs(rows=90).assign(days=lambda rows: (100 * 2**-rows.x0).round(1) + rows.x1.abs())
    dataset = embedded.upload(frame, target="y", time="days")["id"]
    methods = [{"estimator": "cox", "params": {"alpha": 1}}, {"estimator": "linear_svm"}]
    rows = embedded.run(datasets=[dataset], methods=methods, outer=OUTER).items("features")
    assert [row["coefficient_mean"] > 0 for row in rows if row["feature"] == "x0"] == [True, True]
