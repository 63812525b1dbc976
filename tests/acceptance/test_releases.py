"""What was stored with a release opens whole, and what was written against it keeps working."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import MetaData, create_engine, func, select

from doubleloop.store import schema
from doubleloop.store.database import Database
from doubleloop.tasks import METRICS
from support import answered, interrupted, releases
from support.api import Analysis, Api, Experiment, ok, refusal
from support.cluster import finished
from support.servers import Server

# Sentences that are made when they are asked for, and may be reworded.
PROSE = ("verdict", "reason", "pooled_reason", "message", "headline", "conclusion", "added_value", "rule")


@pytest.fixture(params=sorted(releases.FOLDER.iterdir()), ids=lambda path: path.name.removesuffix(".json.xz"))
def release(request):
    return releases.load(request.param)


def restore(release, url, folder):
    """A database just as that release left it."""
    is_sqlite = url.startswith("sqlite")
    file = url.removeprefix("sqlite:///") if is_sqlite else folder / "frozen.db"
    with closing(sqlite3.connect(file)) as frozen:
        frozen.executescript("\n".join(release["sql"]))
        (revision,) = frozen.execute("SELECT version_num FROM alembic_version").fetchone()
    if is_sqlite:
        return
    schema.upgrade(database := Database(url), revision)
    (tables := MetaData()).reflect(source := create_engine(f"sqlite:///{file}"))
    with source.connect() as reading, database.engine.begin() as writing:
        for table in (table for table in tables.sorted_tables if table.name != "alembic_version"):
            for row in reading.execute(select(table)).mappings():
                writing.execute(
                    table.insert().values({name: value for name, value in row.items() if value is not None})
                )
            if "serial" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "serial")
                writing.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.serial), 1))))
    source.dispose()
    database.close()


def corrected_fields(now, then):
    """0.1.0 let intervals leave their metric's range. The new ones must hold their figure, and be within it."""
    if "ci_low" not in then or "metric" not in then:
        return set()
    figure, (least, most) = now.get("mean", now.get("difference")), METRICS[then["metric"]].range
    if "difference" in then:
        least, most = least - most, most - least
        if then["ci_low"] is None or least <= then["ci_low"] <= then["ci_high"] <= most:
            return set()
    if then["ci_low"] is not None:
        assert least <= now["ci_low"] <= figure <= now["ci_high"] <= most
    return {"ci_low", "ci_high"}


def assert_holds(now, then, where, corrected=corrected_fields):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for name in then.keys() - set(PROSE) - corrected(now, then):
            assert_holds(now[name], then[name], f"{where} {name}", corrected)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, where, corrected)
    else:
        assert now == (pytest.approx(then, abs=1e-9) if isinstance(then, float) else then), where


def assert_has_its_score(recorded, experiment):
    """As in the answer, small test sets are pooled."""
    (row,) = experiment.items("summary", method=recorded["method"], metric=recorded["metric"])
    assert recorded["score"] is not None
    assert recorded["score"] in (pytest.approx(row["mean"]), pytest.approx(row["pooled"]))


def assert_old_work_is_listed_as_tries(api, answers):
    """Each experiment and evaluation of a release that recorded no tries stands under its dataset, with its score."""
    listed = {
        (dataset["id"], each["id"]): each
        for dataset in answers["/v1/datasets"]["items"]
        for each in api.items(f"/v1/datasets/{dataset['id']}/tries")
    }
    experiments = answers["/v1/experiments"]["items"]
    evaluations = [answer for url, answer in answers.items() if "/evaluations/" in url]
    # The cancelled experiment repeats another, so the two are one try.
    assert sum(each["runs"] for each in listed.values()) == len(experiments) + len(evaluations)
    assert len(listed) == len(experiments) + len(evaluations) - 1
    for experiment in (each for each in experiments if each["status"] == "succeeded"):
        recorded = listed[experiment["spec"]["datasets"][0]["dataset"], experiment["id"]]
        assert_has_its_score(recorded, Experiment(api, experiment["id"]))
    for evaluation in evaluations:
        (recorded,) = (each for each in listed.values() if each["id"] == evaluation["id"])
        assert (recorded["kind"], recorded["dataset"]) == ("evaluation", "later")
        assert recorded["score"] == {row["metric"]: row["value"] for row in evaluation["scores"]}[recorded["metric"]]


def test_stored_work_opens_whole_and_goes_on(release, database_url, tmp_path):
    restore(release, database_url, tmp_path)
    with Server(database_url=database_url, workers=1, lease_seconds=1) as server:
        refusal(server.api.get("/v1/datasets"), 401)
        api = Api(server.url, headers={"Authorization": f"Bearer {releases.KEY}"})
        (kept,) = release["answers"]["/v1/experiments?tag=kept"]["items"]
        is_first = kept["versions"]["doubleloop"] == "0.1.0"
        for url, then in release["answers"].items():
            assert_holds(ok(api.get(url)), then, url, corrected_fields if is_first else lambda *_: set())
        if not any(url.endswith("/tries") for url in release["answers"]):
            assert_old_work_is_listed_as_tries(api, release["answers"])
        model, predicted = release["model"]
        assert_holds(ok(api.post(f"{model}/predictions", json=releases.NEW_ROWS))["items"], predicted, model)

        if is_first:
            assert "Submit its spec again" in refusal(Experiment(api, kept["id"]).get("features"), 409)[None]
            assert "not recorded" in Experiment(api, kept["id"]).items("stability")[0]["reason"]
        old = Experiment(api, kept["id"])
        names = {field[:-1]: kept["spec"][field][0]["name"] for field in ("datasets", "methods")}
        assert old.analyse("importance", **names, repeats=1).results()[0]["splits"] > 0
        assert old.get("report.html").is_success

        id, scores = release["cancelled"]
        ok(api.post(f"/v1/experiments/{id}/resume"))
        assert Experiment(api, id).wait().values() == pytest.approx(scores)
        again = api.run(**kept["spec"])
        assert again.items("splits") == release["answers"][f"/v1/experiments/{kept['id']}/splits"]["items"]


@pytest.mark.parametrize("path", sorted(releases.FOLDER.iterdir()), ids=lambda path: path.name)
def test_the_requests_that_a_release_answered_are_answered(path, tmp_path):
    url = f"sqlite:///{tmp_path}/test.db"
    restore(releases.load(path), url, tmp_path)
    with Server(database_url=url, workers=0) as server:
        api = Api(server.url, headers={"Authorization": f"Bearer {releases.KEY}"})
        answers = {request: api.get(request) for request in answered.new_in(path.name)}
    assert len(answers) > 100
    assert {request: answer.text for request, answer in answers.items() if not answer.is_success} == {}


def test_no_name_of_the_interface_is_gone(release, embedded):
    assert set(release["interface"]) - releases.interface(ok(embedded.get("/openapi.json"))) == set()


@pytest.mark.parametrize("path", sorted(interrupted.FOLDER.iterdir()), ids=lambda path: path.name)
def test_work_that_a_release_left_half_done_finishes(path, database_url, tmp_path):
    restore(left := releases.load(path), database_url, tmp_path)
    with Server(database_url=database_url, workers=2, lease_seconds=1) as server:
        experiment = finished(server.api, left["experiment"])
        for name, then in left["tables"].items():
            assert_holds(experiment.items(name), then, name)
        model = ok(server.api.get(left["model"], params={"wait": 60}))
        assert (model["status"], model["params"]) == ("succeeded", left["params"])
        assert model["progress"]["done"] == model["progress"]["total"]
        predicted = ok(server.api.post(f"{left['model']}/predictions", json=interrupted.NEW_ROWS))["items"]
        assert_holds(predicted, left["predicted"], "predicted")
        if "analysis" in left:
            analysis = Analysis(server.api, left["analysis"])
            assert_holds(analysis.results(), left["analysed"], "analysis")
            assert analysis.done == analysis.info["progress"]["total"]
        # The three experiments have one spec, so they are one try.
        (recorded,) = server.api.items(f"/v1/datasets/{experiment.info['spec']['datasets'][0]['dataset']}/tries")
        assert recorded["runs"] == 3
        assert_has_its_score(recorded, experiment)
