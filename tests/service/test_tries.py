"""Every try is counted against the rows and the target that it tested."""

import sqlalchemy as sa

from support.api import ok
from support.manuscripts import Manuscript
from support.servers import Server
from support.studies import QUICK, compare, derive, evaluate, final_model, sheet_and_genes, tries_on, upload_sheet

BY_ROW = {"origin": None}


def answer_of(experiment):
    return experiment.items("answer")[0]


def test_tries_across_seeds_are_counted_and_outlast_their_experiments(api):
    dataset = upload_sheet(api)
    first = compare(api, dataset, entry=BY_ROW)
    assert (answer_of(first)["tries"], "tries" in answer_of(first)["headline"]) == (1, False)
    assert "recorded no other try" in Manuscript(first.get("report.docx").content).prose
    tag = first.get("answer").headers["etag"]

    experiments = [first, *(compare(api, dataset, entry=BY_ROW, seed=seed) for seed in (1, 2))]
    rerun = compare(api, dataset, entry=BY_ROW, seed=1, name="again", tags=["x"], reuse=False)
    assert api.get(f"{first.url}/answer", headers={"If-None-Match": tag}).status_code == 200
    scores = [each.items("summary")[0]["value"] for each in experiments]
    listed = [(each["id"], each["score"], each["metric"], each["runs"]) for each in tries_on(api, dataset)]
    assert listed == [
        (each.id, score, "roc_auc", runs) for each, score, runs in zip(experiments, scores, (1, 2, 1), strict=True)
    ]
    assert answer_of(rerun)["tries"] == 3

    worst, middle, best = sorted(experiments, key=lambda each: scores[experiments.index(each)])
    assert "Of 3 tries on these rows, this is not the best." in answer_of(worst)["headline"]
    for each in (worst, middle, rerun):
        assert api.delete(each.url).status_code == 204
    tries = tries_on(api, dataset)
    assert [(each["score"], each["deleted"]) for each in tries] == [(score, score != max(scores)) for score in scores]
    assert "This is the best of 3 tries on these rows" in answer_of(best)["headline"]
    assert answer_of(best)["is_best_try"] is True
    for paper in (f"{best.url}/report.docx", f"{final_model(best)}/report.docx"):
        manuscript = Manuscript(api.get(paper).content)
        assert (
            "recorded 3 tries at predicting this outcome in these observations, and this one scored best"
            in manuscript.prose
        )
        assert "This is the best of 3 tries" in manuscript.prose
        manuscript.assert_fit_for_a_journal()


def test_a_try_follows_its_rows_into_other_datasets(embedded):
    api = embedded
    sheet, genes = sheet_and_genes()
    parent = upload_sheet(api, sheet)
    same_bytes = api.upload(sheet, target="grade", types='{"age": "categorical"}', drop_rows_without="age")
    same_table = upload_sheet(api, sheet.to_csv(index=False, sep=";"))
    matrix = api.upload(genes)
    young = derive(api, parent, where="age <= 49")
    old = derive(api, same_table, where="age >= 50", join={"dataset": matrix["id"], "on": "sample"})
    unrelated = upload_sheet(api, sheet_and_genes(seed=1)[0])
    of_young, of_old = compare(api, young), compare(api, old)

    def ids(dataset):
        return [each["id"] for each in tries_on(api, dataset)]

    assert ids(parent) == ids(same_table) == [of_young.id, of_old.id]
    assert (ids(young), ids(old), ids(matrix), ids(unrelated)) == ([of_young.id], [of_old.id], [of_old.id], [])
    assert of_young.id in ids(same_bytes)

    compare(api, same_bytes, entry={"exclude": ["age"]})
    assert [each["target"] for each in tries_on(api, young)] == [["relapse"], ["grade"]]
    assert answer_of(of_young)["tries"] == 1


def test_a_lower_loss_is_the_better_try_and_another_metric_is_not_compared(embedded):
    dataset = upload_sheet(embedded)
    poor = compare(embedded, dataset, "dummy", metrics=["brier_score"])
    good = compare(embedded, dataset, metrics=["brier_score"])
    assert [answer_of(each)["is_best_try"] for each in (poor, good)] == [False, True]
    other = compare(embedded, dataset, metrics=["accuracy"])
    assert "This is one of 3 tries on these rows." in answer_of(other)["headline"]
    assert "this is the best of 2 comparable ones" in answer_of(good)["headline"]


def test_each_set_of_external_predictions_is_a_try_once_it_has_results(embedded):
    dataset = upload_sheet(embedded)
    own = compare(embedded, dataset)
    sent = [compare(embedded, dataset, "external", metrics=["accuracy"]) for _ in range(2)]
    assert ([each["score"] for each in tries_on(embedded, dataset)[1:]], answer_of(own)["tries"]) == ([None, None], 1)
    splits = sent[0].items("splits", layout="long", inner=False)
    lines = "".join(f"{each['split']},{each['row']},yes\n" for each in splits if each["role"] == "test")
    url = f"{sent[0].url}/predictions?method=m"
    ok(embedded.put(url, content=f"split,row,predicted\n{lines}", headers={"Content-Type": "text/csv"}))
    assert tries_on(embedded, dataset)[1]["score"] == sent[0].items("summary")[0]["value"]
    assert answer_of(own)["tries"] == 2


def test_the_record_goes_with_the_last_dataset_that_holds_its_rows(database_url):
    def stored(table):
        with sa.create_engine(database_url, poolclass=sa.NullPool).connect() as connection:
            return connection.scalar(sa.text(f"SELECT count(*) FROM {table}"))

    with Server(database_url=database_url, workers=1) as server:
        api = server.api
        parent = upload_sheet(api)
        young, old = (derive(api, parent, where=where) for where in ("age <= 49", "age >= 50"))
        experiment = api.run(
            name="e", datasets=[{"dataset": young["id"]}], methods=[{"name": "m", "estimator": "lda"}], **QUICK
        )
        score = evaluate(api, final_model(experiment), old)["scores"][0]["value"]
        for path in (experiment.url, f"/v1/datasets/{young['id']}"):
            assert api.delete(path).status_code == 204
        kept = [(each["kind"], each["deleted"], each["dataset"]) for each in tries_on(api, parent)]
        assert kept == [("experiment", True, young["name"]), ("evaluation", True, old["name"])]
        api.delete(f"/v1/datasets/{parent['id']}")
        assert ([each["score"] for each in tries_on(api, old)], stored("tries")) == ([score], 1)
        api.delete(f"/v1/datasets/{old['id']}")
        assert stored("tries") == stored("dataset_sources") == 0
