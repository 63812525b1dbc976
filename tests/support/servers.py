"""Real servers, as child processes on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from support.api import Api
from support.forking import PLUGINS, fork
from support.needs import program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=60, ignoring=()):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DOUBLELOOP_")}
    own = {f"DOUBLELOOP_{name.upper()}": str(value) for name, value in settings.items() if name != "pythonpath"}
    path = map(str, [*settings.get("pythonpath", ()), PLUGINS])
    return (
        inherited
        | own
        | {"PYTHONPATH": os.pathsep.join(path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    )


class Process:
    stop_signal = signal.SIGTERM
    launch = subprocess.Popen

    def __init__(self, command, **options):
        self.command, self.options = list(map(str, command)), options
        self._log = tempfile.NamedTemporaryFile("a+b", prefix="doubleloop-log-")  # noqa: SIM115
        self.popen = None

    def start(self):
        self.popen = self.launch(self.command, stdout=self._log, stderr=self._log, **self.options)
        return self

    def wait_for(self, ready, ignoring=()):
        def check():
            assert self.popen.poll() is None, self.log
            return ready()

        eventually(check, ignoring=ignoring)
        return self

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    @property
    def tracebacks(self):
        return [line[-600:] for line in self.log.splitlines() if "Traceback" in line]

    def children(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def send(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        if self.popen and self.popen.poll() is None:
            self.send(signal.SIGCONT)
            self.send(self.stop_signal)
            try:
                self.popen.wait(20)
            finally:
                self.kill()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    stop_signal = signal.SIGINT

    def __init__(self, durable=False):
        self.port, initdb, postgres = free_port(), program("initdb"), program("postgres")
        self.folder = tempfile.mkdtemp(prefix="doubleloop-postgres-")
        # PostgreSQL refuses to run as root.
        user = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(self.folder, "postgres")
        options = ["-A", "trust", "-U", "doubleloop", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", self.folder, *options], check=True, capture_output=True, **user)
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        super().__init__([postgres, "-D", self.folder, *listen, *([] if durable else ["-F"])], **user)

    def url(self, database="postgres"):
        return f"postgresql://doubleloop@127.0.0.1:{self.port}/{database}"

    def start(self):
        return super().start().wait_for(lambda: psycopg.connect(self.url()).close() or True, [psycopg.Error])

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""])

    def start(self):
        return super().start().wait_for(redis.Redis.from_url(self.url).ping, [redis.RedisError])


class Doubleloop(Process):
    """It is forked with its libraries loaded. If `cold`, or with a `pythonpath`, it starts as a user's would."""

    def __init__(self, *arguments, cold=False, **settings):
        if cold or "pythonpath" in settings:
            arguments = [sys.executable, "-m", "doubleloop", *arguments]
        else:
            self.launch = fork
        super().__init__(arguments, env=environment(**settings))


class Server(Doubleloop):
    def __init__(self, *flags, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api(self.url)
        super().__init__("serve", "--port", self.port, *flags, **settings)

    def start(self):
        return super().start().wait_for(lambda: self.api.get("/health").is_success, [httpx.TransportError])


class Worker(Doubleloop):
    def __init__(self, slots=1, **settings):
        super().__init__("worker", "--workers", slots, **settings)


class TlsProxy(Process):
    """nginx, which serves what listens on `port` under a prefix."""

    def __init__(self, folder, port, prefix):
        own, pem = free_port(), folder / "proxy.pem"
        self.url = f"https://127.0.0.1:{own}{prefix}"
        certify = [
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=127.0.0.1",
            "-keyout",
            pem,
            "-out",
            pem,
        ]
        subprocess.run([program("openssl"), *certify], check=True, capture_output=True)
        spools = "".join(f"{name}_temp_path {folder};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
            http {{ access_log off; {spools} client_max_body_size 0;
              server {{ listen 127.0.0.1:{own} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
                location {prefix}/ {{
                  proxy_pass http://127.0.0.1:{port}/;
                  proxy_set_header Host $http_host;
                  proxy_set_header X-Forwarded-For $remote_addr;
                  proxy_set_header X-Forwarded-Proto $scheme;
            }} }} }}"""
        )
        super().__init__([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"])

    def start(self):
        health = partial(httpx.get, f"{self.url}/health", verify=False, trust_env=False)
        return super().start().wait_for(lambda: health().is_success, [httpx.TransportError])


def command(*arguments, cwd=".", check=True, **settings):
    """Runs `doubleloop`, or a script, to its end in a forked process, and gives what `subprocess.run` would."""
    with tempfile.NamedTemporaryFile("a+") as stdout, tempfile.NamedTemporaryFile("a+") as stderr:
        process = fork(arguments, stdout=stdout, stderr=stderr, env=environment(**settings), cwd=cwd)
        try:
            status = process.wait(120)
        finally:
            process.kill()
        printed = [Path(file.name).read_text() for file in (stdout, stderr)]
    done = subprocess.CompletedProcess(arguments, status, *printed)
    assert done.returncode == 0 or not check, done.stderr
    return done


def keys(*arguments, **settings):
    return command("keys", *arguments, **settings).stdout.strip()
