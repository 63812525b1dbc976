"""Final models, given their users' own tables."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event

from doubleloop.errors import Conflict, NotFound
from doubleloop.services.context import Service
from doubleloop.services.models import final_models
from doubleloop.settings import Settings
from support.api import ok, warnings_of
from support.data import blobs
from support.models import FinalModel, assert_same_answers
from support.servers import Server

LOGISTIC = {"name": "m", "estimator": "logistic_regression"}


def drawn(*values):
    return np.random.RandomState(len(values)).choice(np.array(values, object), 90)


def model_of(api, table, method=LOGISTIC, outer=None, **fields):
    id = api.upload(table, target="y", **fields)["id"]
    return FinalModel(api.run(datasets=[id], methods=[method], outer=outer or {"repeats": 1}), "m")


@pytest.mark.slow
@pytest.mark.parametrize("wrappers", [{}, {"calibration": {"folds": 2}, "threshold": {"folds": 2}}])
def test_the_download_reads_the_uploaded_table_as_the_service_did(embedded, wrappers):
    frame = blobs().assign(
        age=drawn("31", "45.5", "-999", "-999.00", "-9990", "60"),
        dose=drawn("1.5", " 2.5 ", ".5", " ?", ".", "gone", "0"),
        site=drawn("1", "2", "10", "-9", ""),
        code=drawn("007", "012"),
        smoker=drawn("TRUE", "FALSE"),
        asked=drawn("true", "false", ""),
        colour=drawn(" red", "red ", "dark\xa0blue", "cafe\u0301", " ?", "gone", "NA"),
        pain=drawn("None", "mild", "severe"),
    )
    text = frame.to_csv(index=False)
    fields = {
        "missing": '{"age": [-999], "site": [-9], "*": ["gone"]}',
        "types": '{"site": "categorical", "code": "categorical"}',
    }
    final = model_of(embedded, text, LOGISTIC | wrappers, **fields)
    model, served = final.download(), final.served(frame)
    as_read = pd.read_csv(io.StringIO(text))
    with warnings.catch_warnings(action="error"):
        for table in (frame, as_read, as_read.convert_dtypes(), as_read.astype({"site": "category"})):
            assert_same_answers(model, table, served)
    assert "'None'" in warnings_of(final.info)["categories_in_pandas"]
    if not wrappers:
        assert "categorical__colour_red" in model[:-1].get_feature_names_out()
    for unreadable in ("<1.85", "(4.50)", "1,5", "4.5-", "12%", True):
        with pytest.raises(ValueError, match="convert"):
            model.predict(frame.assign(dose=unreadable))


def test_categories_that_pandas_merges_are_refused_as_numbers(embedded):
    frame = blobs().assign(site=drawn("007", "7", "8", ""), ward=drawn(1, 2))
    final = model_of(embedded, frame, types='{"site": "categorical", "ward": "categorical"}')
    assert "dtype=str" in warnings_of(final.info)["categories_in_pandas"]
    assert_same_answers(model := final.download(), frame, final.served(frame))
    with pytest.raises(TypeError):
        model.predict(pd.read_csv(io.StringIO(frame.to_csv(index=False))))


def test_a_model_is_not_reused_for_a_table_with_other_missing_codes(embedded):
    frame = blobs(seed=5)
    model_of(embedded, frame)
    final, rows = model_of(embedded, frame, missing='{"x0": [-999]}'), frame.assign(x0=-999)
    assert_same_answers(final.download(), rows, final.served(frame.assign(x0=np.nan)))


def test_a_plug_in_is_fitted_on_codes_and_answers_with_names(embedded):
    frame = blobs().replace({"y": {0: "ill", 1: "well"}})
    served = model_of(embedded, frame, {"name": "m", "estimator": "troublemaker"}).served(frame)
    assert served == model_of(embedded, frame, {"name": "m", "estimator": "naive_bayes"}).served(frame)


def test_a_model_says_that_it_trains_on_the_external_rows(embedded):
    frame = blobs().assign(cohort=np.arange(90) // 30)
    external = model_of(embedded, frame, outer={"column": "cohort", "test": [2]}).info
    assert "all 90 rows, including the 30 external" in warnings_of(external)["trained_on_external_rows"]
    assert "trained_on_external_rows" not in warnings_of(model_of(embedded, frame, outer={"column": "cohort"}).info)


def test_creating_a_model_survives_a_deletion_before_any_of_its_reads(postgres):
    settings = {"database_url": postgres.new_database()}
    with Server(**settings, workers=1) as server:
        spec = {"datasets": [server.api.upload(blobs(), target="y")["id"]], "methods": [LOGISTIC]}
        service, race = Service.open(Settings(**settings)), {}

        @event.listens_for(service.database.engine, "before_cursor_execute")
        def delete_on_cue(connection, *_):
            # A deletion would wait for a transaction that writes.
            if not connection.get_execution_options().get("writes"):
                race["reads_left"] -= 1
                if race["reads_left"] == 0:
                    server.api.delete(race["url"]).raise_for_status()

        outcomes = set()
        for reads in range(1, 100):
            experiment = server.api.run(**spec, outer={"repeats": 1})
            race.update(reads_left=reads, url=experiment.url)
            try:
                final_models.create(service, experiment.id, final_models.ModelRequest(method="m"), None, None)
            except (NotFound, Conflict) as error:
                outcomes.add(type(error))
            if race["reads_left"] > 0:
                break
        assert NotFound in outcomes and race["reads_left"] > 0
        service.database.close()


def test_a_category_is_the_same_as_1_and_as_1_point_0(embedded):
    frame = blobs().assign(code=["1", "1.0", "2", "2.00", "007", "7"] * 15)
    id = embedded.upload(frame, target="y", types='{"code": "categorical"}')["id"]
    experiment = embedded.run(datasets=[id], methods=[{"estimator": "lda"}], outer={"repeats": 1})
    url = f"/v1/models/{ok(embedded.post(f'{experiment.url}/models', json={'method': 'lda'}))['id']}"
    assert ok(embedded.get(url, params={"wait": 100}))["categories"] == {"code": ["1", "2", "007", "7"]}
    rows = frame.drop(columns="y")[:6].to_dict("records")
    assert ok(embedded.post(f"{url}/predictions", json={"rows": rows}))["warnings"] == []
