import csv
import io

import pytest
from click.testing import CliRunner
from scipy.special import logit

from doubleloop.cli.main import main
from doubleloop.client import Client
from support.api import ok, refusal
from support.data import patients
from support.models import FinalModel

FRAME = patients()[["x0", "x1", "stage", "y"]]


@pytest.fixture(scope="module")
def model(embedded):
    methods = [{"name": "m", "estimator": "logistic_regression"}]
    dataset = embedded.upload(FRAME, target="y")["id"]
    return FinalModel(embedded.run(datasets=[dataset], methods=methods, outer={"kind": "kfold", "folds": 2}), "m")


def test_every_way_in_explains_alike(model, embedded, tmp_path):
    file = tmp_path / "new.csv"
    FRAME.head(3).to_csv(file, index=False)
    url = str(embedded.base_url)
    with Client(url) as client:
        rows = client.model(model.info["id"]).predict(FRAME.head(3), explain=True).to_dict("records")
    for row in rows:
        assert (row["score_scale"], row["score_class"]) == ("log_odds", 1)
        assert row["baseline"] + sum(row["contributions"].values()) == pytest.approx(row["score"])
        assert row["score"] == pytest.approx(logit(row["scores"]["1"]))
    printed = CliRunner().invoke(main, ["predict", model.info["id"], str(file), "--explain", "--server", url]).stdout
    of_page = embedded.post(f"{model.url[3:]}/predictions?explain=true", files={"file": file.read_bytes()})
    for text in (printed, ok(of_page)["csv"]):
        written = [float(line["contributions.x1"]) for line in csv.DictReader(io.StringIO(text))]
        assert written == pytest.approx([row["contributions"]["x1"] for row in rows])
    assert model.served(FRAME.head(1))[0].keys() == {"predicted", "scores", "score_kind"}
    refusal(embedded.post(f"{model.url}/predictions?explian=true", json={"rows": [{}]}))


def test_the_form_warns_just_outside_the_training_range(model, embedded):
    def answer(x0):
        return embedded.post(f"{model.url[3:]}/patient", json={"x0": str(x0), "x1": "0", "stage": "late"})

    assert "has seen only" not in answer(FRAME.x0.max() - 0.01).text
    assert "has seen only" in answer(FRAME.x0.max() + 0.01).text
    assert "'x0': 'high' is not a number" in answer("high").json()["detail"]
