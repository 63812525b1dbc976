"""What ran is ranked and drawn, and what is absent has its reason."""

import html

import pytest

from support.api import refusal
from support.data import blobs

METHODS = [{"estimator": "lda"}, {"estimator": "dummy"}]
FAILING = {"estimator": "knn", "params": {"n_neighbors": 900}}


@pytest.fixture(scope="module")
def seven(embedded):
    return [embedded.upload(blobs(seed=n), name=f"left {n}", target="y")["id"] for n in range(7)]


def pages(experiment):
    found = experiment.get("supplement.html"), experiment.api.get(f"/experiments/{experiment.id}")
    return [html.unescape(page.raise_for_status().text) for page in found]


@pytest.mark.slow
def test_a_method_that_fails_everywhere_changes_nothing_for_the_others(embedded, seven):
    without, with_it = (
        embedded.run(datasets=seven, methods=methods, outer={"folds": 5}) for methods in (METHODS, [*METHODS, FAILING])
    )
    for table in ("comparison", "rank-tests"):
        assert with_it.items(table)[0]["p_holm"] == without.items(table)[0]["p_holm"]
    assert [row["method"] for row in with_it.items("ranks")] == ["lda", "dummy"]
    assert "not ranked" in refusal(with_it.get("ranks", method="knn"))["/method"]
    for page in pages(with_it):
        assert "linear discriminant analysis is better than dummy across the 7 datasets" in page
        assert "Methods left out for lack of results: 'nearest neighbours'" in page


def test_a_method_that_runs_on_few_datasets_does_not_take_the_rest_away(embedded, seven):
    large = [embedded.upload(blobs(rows=200, seed=n), target="y")["id"] for n in range(2)]
    methods = [*METHODS, {"estimator": "knn", "params": {"n_neighbors": 100}}]
    (test,) = embedded.run(datasets=large + seven, methods=methods, outer={"repeats": 2}).items("rank-tests")
    assert (test["datasets"], test["winner"]) == (9, "lda")


def test_the_order_of_the_datasets_does_not_matter(embedded, seven):
    regression = {"dataset": seven[0], "name": "values", "target": "x0"}
    methods = [{"estimator": "ridge"}, {"estimator": "dummy"}]
    first, last = (
        embedded.run(datasets=datasets, methods=methods, outer={"repeats": 2}).items("rank-tests")
        for datasets in ([regression, *seven], [*seven, regression])
    )
    assert first == last
    assert (first[0]["datasets"], "not scored by accuracy: 'values'" in first[0]["verdict"]) == (7, True)


@pytest.mark.slow
def test_pages_give_the_reason_for_what_they_lack(embedded, seven):
    three = embedded.upload(blobs(classes=3), name="three classes", target="y")["id"]
    datasets = [{"dataset": three, "metrics": ["f1_macro"]}, seven[0]]
    experiment = embedded.run(datasets=datasets, methods=METHODS, outer={"repeats": 2})
    assert "left 0 (class 1)" in experiment.get("plots/roc.svg").text
    for page in pages(experiment):
        assert "ROC curves" in page
    assert "'three classes' is left out" in page
    assert "Across datasets:</b> Ranks need two or more" in page
    assert "Scores by origin:</b> No dataset here has origins" in page
