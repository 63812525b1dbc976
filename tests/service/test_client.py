import json
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from doubleloop.client import ApiError, Client, ExperimentFailed, Unreachable
from support.cluster import restart
from support.data import blobs
from support.servers import Server, environment, eventually, free_port


@pytest.fixture
def client(embedded):
    return Client(str(embedded.base_url))


def test_from_a_frame_to_frames(client):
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


def test_errors_carry_the_explanation(client):
    with pytest.raises(ApiError, match="/datasets/0: Unknown dataset") as refused:
        client.submit({"datasets": ["nowhere"]})
    assert refused.value.status == 422
    id = client.upload(blobs(), "client failing", target="y")["id"]
    with pytest.raises(ExperimentFailed, match="n_neighbors"):
        client.submit({"datasets": [id], "methods": [{"estimator": "knn", "params": {"n_neighbors": 999}}]}).wait()
    with pytest.raises(Unreachable, match="doubleloop serve"):
        Client(f"http://127.0.0.1:{free_port()}", retry_seconds=0).datasets()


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


def command(folder, *arguments, **settings):
    line = [sys.executable, "-m", "doubleloop", *arguments]
    return subprocess.run(line, cwd=folder, env=environment(**settings), capture_output=True, text=True)


def test_compare_needs_no_server(tmp_path):
    blobs(rows=200, origins=8).to_csv(tmp_path / "data.csv", index=False)
    done = command(tmp_path, "compare", "data.csv", "--target", "y", "--origin", "clinic", "--method", "lda")
    assert done.returncode == 0, done.stderr
    assert "data: lda is better than dummy" in done.stdout
    assert "8 origins (clinic)" in (tmp_path / "report.html").read_text()


def test_the_other_commands_and_their_exit_codes(embedded, tmp_path):
    def run(*arguments):
        return command(tmp_path, *arguments, server=embedded.base_url)

    blobs().to_csv(tmp_path / "from the shell.csv", index=False)
    assert json.loads(run("upload", "from the shell.csv", "--target", "y", "--json").stdout)["rows"] == 90
    (tmp_path / "a.yaml").write_text(
        "datasets: [from the shell]\nmethods: [{estimator: svm, grid: {gamma: [1e-3, 1]}}]"
    )
    id = json.loads(run("run", "a.yaml", "--json").stdout)["experiment"]["id"]
    assert run("results", id, "best-params", "--output", "chosen.csv").returncode == 0
    assert len((tmp_path / "chosen.csv").read_text().splitlines()) == 11
    assert "ci_low" in run("results", id).stdout
    refused = run("cancel", id)
    assert (refused.returncode, "nothing is left" in refused.stderr) == (2, True)

    stuck = {
        "datasets": ["from the shell"],
        "methods": [{"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}],
    }
    (tmp_path / "b.json").write_text(json.dumps(stuck))
    id = run("run", "b.json", "--no-wait").stdout.strip()
    assert [run(verb, id).returncode for verb in ("cancel", "status")] == [0, 1]
    assert run("status", "--server", f"http://127.0.0.1:{free_port()}").returncode == 3
