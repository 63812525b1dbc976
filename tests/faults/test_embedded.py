import resource
import signal
import subprocess

import psutil
import pytest

from support.api import ok, refusal, warnings_of
from support.cluster import all_gone, finished, kill_trainers, restart, spec_of_real_fits
from support.data import blobs
from support.needs import program
from support.servers import Redis, Server, Worker, command, eventually

# With a lease this long, nothing here can be saved by waiting for one.
LONG = 3600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with Server(data_dir=folder, workers=2, lease_seconds=LONG, fit_memory_mb=600) as server:
        server.folder, server.spec = folder, spec_of_real_fits(server.api, 0.02)
        server.undisturbed = server.api.run(**server.spec).tables()
        yield server


def under_way(server):
    experiment = server.api.submit(**server.spec)
    eventually(lambda: experiment.done)
    return experiment


def gated(api, folder, **spec):
    methods = [{"estimator": "troublemaker", "params": {"gate": str(folder)}}]
    experiment = api.submit(datasets=[api.upload(blobs(), target="y")["id"]], methods=methods, **spec)
    fitting = eventually(lambda: list(folder.glob("fitting-*")))
    return experiment, [psutil.Process(int(path.name.partition("-")[2])) for path in fitting]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restarted_service_resumes_and_leaves_no_orphans(server, how):
    experiment, trainers = under_way(server), server.children()
    restart(server, how)
    assert trainers and all_gone(trainers)
    kill_trainers(server)
    assert finished(server.api, experiment.id).tables() == server.undisturbed


def test_a_killed_analysis_gives_the_same_figures(server):
    methods = [
        {"name": "m", "estimator": "troublemaker", "params": {"seconds": 0.02}, "grid": {"var_smoothing": [0.1, 9]}}
    ]
    id = server.api.upload(blobs(), target="y")["id"]
    experiment = server.api.run(datasets=[id], methods=methods, outer={"folds": 2}, inner={"folds": 2})
    calm = experiment.analyse("permutation_test", permutations=30).wait()
    expected = calm.items("null"), calm.items("results")
    server.api.delete(calm.url).raise_for_status()
    killed = experiment.analyse("permutation_test", permutations=30)
    eventually(lambda: killed.done)
    restart(server, signal.SIGKILL)
    kill_trainers(server)
    assert (killed.wait().items("null"), killed.items("results"), killed.info["reused_cells"]) == (*expected, 0)


def test_the_time_limit_is_for_one_fit_and_not_for_a_permutation(tmp_path):
    methods = [
        {"name": "m", "estimator": "troublemaker", "params": {"seconds": 0.3}, "grid": {"var_smoothing": [0.1, 9]}}
    ]
    with Server(data_dir=tmp_path, workers=2, fit_timeout_seconds=3) as server:
        id = server.api.upload(blobs(), target="y")["id"]
        experiment = server.api.run(datasets=[id], methods=methods, outer={"repeats": 1}, inner={"folds": 5})
        assert experiment.analyse("permutation_test", permutations=1).wait().info["failed_cells"] == 0
        assert "time limit" not in server.log


def test_a_second_service_cannot_take_the_folder(server):
    assert "Another service" in command("serve", "--port", "0", "--data-dir", server.folder, check=False).stderr


def only_failure(api, act):
    """The error of the one candidate that acts so, among others that must succeed."""
    grid = [{"var_smoothing": [0.1]}, {"act": [act]}, {"var_smoothing": [1]}]
    experiment = api.run(
        datasets=[api.upload(blobs(), target="y")["id"]],
        methods=[{"estimator": "troublemaker", "grid": grid}],
        outer={"repeats": 1},
        inner={"kind": "holdout"},
        reuse=False,
    )
    (failure,) = experiment.items("failures")
    assert failure["params"] == {"act": act}
    assert experiment.values()[0] > 0
    return failure["error"]


@pytest.mark.parametrize(("act", "cause"), [("segfault", "SIGSEGV"), ("hoard", "memory limit")])
def test_a_fit_that_kills_its_process_fails_only_its_own_cell(server, act, cause):
    assert cause in only_failure(server.api, act)


def test_a_fit_that_hangs_fails_only_its_own_cell(tmp_path):
    # On a busy machine, the fits of other tests might reach so short a limit.
    with Server(data_dir=tmp_path, workers=1, fit_timeout_seconds=5) as server:
        assert "time limit of 5 s" in only_failure(server.api, "hang")


def test_cancelling_ends_the_running_fits(server, tmp_path):
    experiment, trainers = gated(server.api, tmp_path)
    ok(server.api.post(f"{experiment.url}/cancel"))
    assert all_gone(trainers)
    assert experiment.info["failed_cells"] == 0


def test_a_small_experiment_overtakes_a_huge_one(server):
    by_rows = [{"dataset": server.spec["datasets"][0], "origin": None}]
    huge = server.api.submit(**server.spec | {"datasets": by_rows}, outer={"repeats": 2000})
    eventually(lambda: huge.done)
    server.api.run(datasets=server.spec["datasets"], methods=[{"estimator": "lda"}])
    assert huge.done < huge.info["progress"]["total"] / 10
    server.api.delete(huge.url).raise_for_status()


def test_a_full_disk_is_503_and_corrupts_nothing(server):
    experiment, process = under_way(server), psutil.Process(server.popen.pid)
    # Every write to a file now fails, as on a full disk.
    process.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    try:
        for response in (
            server.api.post("/v1/experiments", json=server.spec),
            server.api.get("/health"),
            server.api.try_upload(blobs(), name="small"),
            server.api.try_upload(blobs(rows=40_000), name="large"),
        ):
            assert "disk is full" in refusal(response, 503)[None]
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert finished(server.api, experiment.id).tables() == server.undisturbed
    assert server.api.try_upload(blobs(), name="small").status_code == 201
    assert server.api.get("/health").status_code == 200


def test_backup_and_restore_while_it_runs(server, tmp_path):
    experiment = under_way(server)
    command("backup", tmp_path / "doubleloop.db", "--data-dir", server.folder)
    with Server(data_dir=tmp_path) as restored:
        assert finished(restored.api, experiment.id).tables() == server.undisturbed


def test_sigterm_hands_work_back_and_a_dump_restores_it(postgres, tmp_path):
    original, copy = postgres.new_database(), postgres.new_database()
    with Redis() as redis, Server(database_url=original, broker_url=redis.url, lease_seconds=LONG) as server:
        with Worker(database_url=original, broker_url=redis.url, lease_seconds=LONG) as worker:
            experiment, trainers = gated(server.api, tmp_path)
        assert (worker.popen.returncode, all_gone(trainers)) == (0, True)
        assert "doubleloop worker" in warnings_of(experiment.info)["no_workers"]
        refusal(server.api.get("/ready"), 503)
        subprocess.run([program("pg_dump"), "--format", "custom", "--file", tmp_path / "dump", original], check=True)
    subprocess.run([program("pg_restore"), "--dbname", copy, tmp_path / "dump"], check=True)
    (tmp_path / "open").touch()
    with Server(database_url=copy, lease_seconds=LONG, workers=1) as restored:
        assert len(finished(restored.api, experiment.id).values()) == 10


def test_trainers_that_do_not_start_fail_no_cell_and_are_reported(tmp_path):
    broken = tmp_path / "broken"
    doomed = f"'doubleloop_worker.template' in sys.orig_argv and os.path.exists({str(broken)!r})"
    (tmp_path / "sitecustomize.py").write_text(f"import os, sys\nif {doomed}: os._exit(1)")
    with Server(data_dir=tmp_path, workers=1, lease_seconds=2, pythonpath=[tmp_path]) as server:
        experiment, _ = gated(server.api, tmp_path)
        broken.touch()
        kill_trainers(server, and_their_template=True)
        eventually(lambda: "no_workers" in warnings_of(experiment.info))
        assert [worker["busy"] for worker in server.api.items("/v1/workers")] == [0]
        broken.unlink()
        (tmp_path / "open").touch()
        assert len(finished(server.api, experiment.id).values()) == 10
