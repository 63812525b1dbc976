"""No Docker engine is needed: the file is checked by compose, and its commands run as local processes."""

import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from doubleloop.settings import Settings
from support.api import Api
from support.compose import configure, configured_services, on_loopback
from support.data import blobs
from support.needs import ROOT, program
from support.servers import Process, environment, eventually, free_port


@pytest.fixture(scope="module")
def services():
    return configured_services()


def test_only_the_api_is_published_and_on_loopback(services):
    assert set(services) == {"api", "worker", "postgres", "redis"}
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert all("healthcheck" in service for service in services.values())
    assert re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["doubleloop"]


def test_every_setting_is_passed_on():
    names = {f"DOUBLELOOP_{name.upper()}" for name in Settings.model_fields.keys() - {"database_url", "broker_url"}}
    given = {name: f"value of {name}" for name in names}
    services = yaml.safe_load(configure(POSTGRES_PASSWORD="secret", **given).stdout)["services"]
    assert all(given.items() <= services[name]["environment"].items() for name in ("api", "worker"))


def test_there_is_no_default_password():
    assert "Set POSTGRES_PASSWORD" in configure(POSTGRES_PASSWORD="").stderr


def test_its_commands_and_health_checks_run_an_experiment(services, postgres, tmp_path):
    program("redis-server")
    postgres.new_database("doubleloop")
    port = free_port()
    services = on_loopback(services, postgres_port=postgres.port, redis_port=free_port(), api_port=port)

    def options(name):
        return {"env": environment() | services[name]["environment"], "cwd": tmp_path}

    def is_healthy(name):
        check = services[name]["healthcheck"]["test"][1:]
        return subprocess.run(check, capture_output=True, **options(name)).returncode == 0

    assert not is_healthy("worker")
    key = subprocess.check_output(
        ["doubleloop", "keys", "create", "me", "--role", "admin"], text=True, **options("api")
    )
    with ExitStack() as stack:
        for name in ("redis", "api", "worker"):
            command = [*services[name]["command"], *["--bind", "127.0.0.1"] * (name == "redis")]
            stack.enter_context(Process(command, **options(name)))
        for name in services:
            eventually(lambda name=name: is_healthy(name))
        api = Api(f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key.strip()}"})
        experiment = api.run(datasets=[api.upload(blobs(), target="y")["id"]], methods=[{"estimator": "lda"}])
        assert len(experiment.values()) == 10
