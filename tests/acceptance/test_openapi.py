import json
import os
import subprocess

from support.api import ok
from support.data import blobs
from support.needs import ROOT
from support.servers import Server, environment


def test_the_document_is_the_checked_in_one(embedded):
    """If the change is meant, and breaks no client, run `make openapi`."""
    served, copy = ok(embedded.get("/openapi.json")), ROOT / "docs/openapi.json"
    if os.environ.get("UPDATE_OPENAPI"):
        copy.write_text(json.dumps(served, indent=1) + "\n")
    assert served == json.loads(copy.read_text())


def test_schemathesis_finds_no_fault(database_url, tmp_path):
    with Server(database_url=database_url, workers=1) as server:
        dataset = server.api.upload(blobs(origins=4), name="wine", target="y", origin="clinic")["id"]
        experiment = server.api.run(
            datasets=[dataset], methods=[{"estimator": "knn", "grid": {"n_neighbors": [1, 999]}}]
        )
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.id" = "{experiment.id}"\n"query.wait" = 0\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--phases",
        "examples,fuzzing",
        "--seed",
        # The two databases get different examples.
        "1" if database_url.startswith("sqlite") else "2",
        "--max-examples",
        os.environ.get("FUZZ_EXAMPLES", "5"),
    ]
    skipped = ["--exclude-operation-id", "delete_experiment", "--exclude-operation-id", "get_readiness"]
    # No workers, so that made-up specs cost nothing; and no webhook hosts, so that nothing is sent.
    with Server(database_url=database_url, workers=0) as server:
        command = [
            "schemathesis",
            "run",
            f"{server.url}/openapi.json",
            *options,
            *skipped,
            "--suppress-health-check",
            "all",
        ]
        done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert server.tracebacks == []
