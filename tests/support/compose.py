"""The compose file, as compose reads it, and with its addresses moved to loopback."""

import json
import re
import subprocess

import yaml

from support.needs import ROOT, program
from support.servers import environment


def configure(**variables):
    command = [program("docker-compose"), "config"]
    return subprocess.run(
        command, cwd=ROOT, env=environment() | {"DOUBLELOOP_PUBLISH": ""} | variables, capture_output=True, text=True
    )


def configured_services():
    done = configure(POSTGRES_PASSWORD="secret")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def on_loopback(services, *, postgres_port, redis_port, api_port):
    addresses = {"@postgres": "@127.0.0.1", "//redis": "//127.0.0.1", "0.0.0.0": "127.0.0.1"}
    addresses |= {"5432": str(postgres_port), "6379": str(redis_port), "8000": str(api_port)}
    pattern = "|".join(map(re.escape, addresses))
    parts = ("command", "environment", "healthcheck")
    kept = {name: {part: service.get(part, {}) for part in parts} for name, service in services.items()}
    return json.loads(re.sub(pattern, lambda match: addresses[match[0]], json.dumps(kept)))
