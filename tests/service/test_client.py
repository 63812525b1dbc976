import subprocess
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from doubleloop.client import ApiError, Client, DoubleloopWarning, ExperimentFailed, Unreachable
from support.cluster import restart
from support.data import blobs
from support.servers import Server, eventually, free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def client(embedded):
    return Client(str(embedded.base_url))


def test_from_a_frame_to_frames(client, tmp_path):
    frame = blobs(origins=15).assign(mixed=[1, "a", None] * 30).set_index("clinic")
    dataset = client.upload(frame, "client frame", target="y", origin="clinic", exclude=["mixed"])
    method = {"estimator": "logistic_regression", "preprocess": [], "grid": {"C": np.logspace(0, 0, 1)}}
    experiment = client.submit({"datasets": [dataset["id"]], "methods": [method], "outer": {"folds": 3}}).wait()
    folds = client.folds(frame.y, frame.index, folds=3)
    expected = cross_val_score(LogisticRegression(), frame.filter(regex="^x"), frame.y, cv=folds)
    assert experiment.scores()["value"].tolist() == expected.tolist()
    assert experiment.cv_scores(wide=True).columns.names == ["dataset", "method", "C"]
    assert len(experiment.predictions(limit=7)) == 90
    assert experiment.plot()._repr_png_().startswith(b"\x89PNG")
    experiment.plot().save(tmp_path / "plot.pdf")
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")


def test_frames_as_people_have_them_and_their_warnings(client, embedded):
    frame = blobs()
    frame = frame.assign(band=pd.cut(frame.x0, 3), ward=pd.Categorical(np.arange(90) % 3), copy=frame.y)
    with pytest.warns(DoubleloopWarning, match="'copy' alone gives the target away"):
        dataset = client.upload(frame, "client kinds", target="y")
    assert [column["name"] for column in dataset["columns"] if column["type"] == "categorical"] == ["band", "ward"]
    with pytest.warns(DoubleloopWarning, match="n_neighbors 99 exceeds"):
        methods = [{"estimator": "knn", "grid": {"n_neighbors": [99]}}]
        client.submit({"datasets": [dataset["id"]], "methods": methods}).delete()
    with pytest.warns(DoubleloopWarning, match="'as leaky': The column 'copy'"):
        client.submit(
            {
                "datasets": [embedded.upload(frame, name="as leaky", target="y")["id"]],
                "methods": [{"estimator": "dummy"}],
            }
        ).wait()
    with pytest.raises(TypeError, match="Give a DataFrame"):
        client.upload(frame.to_numpy(), "client array")


def test_a_final_model_and_cleaning_up(client, tmp_path):
    frame = blobs().assign(ward=["a", "b", None] * 30).set_index("ward")
    client.upload(frame, "client/model", target="y")
    method = {"estimator": "logistic_regression", "preprocess": [], "params": {"tol": 1e-10}}
    experiment = client.submit({"datasets": ["client/model"], "methods": [method], "outer": {"repeats": 2}}).wait()
    model = experiment.fit("logistic_regression").wait()
    x = pd.get_dummies(frame.drop(columns="y").reset_index(), dummy_na=True)
    expected = LogisticRegression(tol=1e-10).fit(x, frame.y).predict_proba(x)[:, 1]
    said = client.model(model.id).predict(frame)
    assert [scores["1"] for scores in said.scores] == pytest.approx(expected, abs=1e-6)
    assert said.index.equals(frame.index)
    with pytest.raises(ApiError, match="'x0' is left out"):
        model.predict(frame.drop(columns="x0"))
    model.save(tmp_path / "model.skops")
    assert zipfile.is_zipfile(tmp_path / "model.skops")
    experiment.delete()
    client.delete_dataset("client/model")
    assert "client/model" not in [dataset["name"] for dataset in client.datasets()]


@pytest.mark.filterwarnings("ignore::doubleloop.client.DoubleloopWarning")
def test_errors_carry_the_explanation(client):
    with pytest.raises(ApiError, match="/datasets/0: Unknown dataset") as refused:
        client.submit({"datasets": ["nowhere"]})
    assert refused.value.status == 422
    id = client.upload(blobs(), "client failing", target="y")["id"]
    with pytest.raises(ExperimentFailed, match="n_neighbors"):
        client.submit({"datasets": [id], "methods": [{"estimator": "knn", "params": {"n_neighbors": 999}}]}).wait()
    with pytest.raises(Unreachable, match="doubleloop serve"):
        Client(f"http://127.0.0.1:{free_port()}", retry_seconds=0).datasets()
    with pytest.raises(ValueError, match="such as http://"):
        Client("localhost:8000")


def test_waiting_survives_a_restart(tmp_path):
    with Server(data_dir=tmp_path, workers=1) as server:
        client, methods = (
            Client(server.url, retry_seconds=0),
            [{"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}],
        )
        experiment = client.submit({"datasets": [client.upload(blobs(), "d", target="y")["id"]], "methods": methods})
        with pytest.warns(UserWarning, match="only a part"):
            assert experiment.scores(wide=True).empty
        with pytest.raises(TimeoutError):
            experiment.wait(0.1)
        eventually(lambda: list(tmp_path.glob("fitting-*")))
        (outage := threading.Thread(target=lambda: (restart(server), (tmp_path / "open").touch()))).start()
        assert len(experiment.wait().scores()) == 10
        outage.join()


def test_importing_it_loads_none_of_the_server():
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import sys, doubleloop.client; print(*sys.modules)"], text=True
    )
    assert not {"fastapi", "sqlalchemy", "sklearn", "celery", "matplotlib", "doubleloop.spec"} & set(loaded.split())
