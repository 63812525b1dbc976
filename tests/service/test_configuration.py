"""The service uses the database, broker and certificates that it is told to, and says which."""

import os
import shutil
import sqlite3
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlalchemy import text

from doubleloop.errors import Unavailable
from doubleloop.store.database import Database
from doubleloop_worker.cluster import celery_app
from support.data import blobs
from support.needs import program
from support.servers import Server, command, eventually

pytestmark = pytest.mark.slow


def test_celerys_own_variables_do_not_choose_the_broker(monkeypatch):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "LOADER", "CONFIG_MODULE"):
        monkeypatch.setenv(f"CELERY_{name}", "memory://other")
    settings = celery_app("memory://ours").conf
    assert (settings.broker_read_url, settings.broker_write_url) == ("memory://ours",) * 2
    assert settings.result_backend is None


def test_the_database_url_keeps_its_own_options(postgres):
    database = Database(f"{postgres.new_database()}?options=-c%20search_path%3Dlab&connect_timeout=17")
    with database.engine.connect() as connection:
        assert connection.scalar(text("SHOW search_path")) == "lab"
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "30s"
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "17"
    database.close()


@pytest.mark.parametrize(("folder", "former"), [("why?/one", "why"), ("a%20b", "a b/doubleloop.db")])
def test_a_data_folder_is_no_url_and_a_misplaced_database_is_found(tmp_path, folder, former):
    command("keys", "create", "earlier", "--role", "read", "--data-dir", folder, cwd=tmp_path)
    (tmp_path / former).parent.mkdir(exist_ok=True)
    command("backup", former, "--data-dir", folder, cwd=tmp_path)
    assert (tmp_path / folder / "doubleloop.db").is_file()
    shutil.rmtree(tmp_path / folder)
    done = command("keys", "list", "--data-dir", folder, cwd=tmp_path)
    assert "earlier" in done.stdout and "is copied to" in done.stderr
    assert (tmp_path / former).is_file() and (tmp_path / folder / "doubleloop.db").is_file()


def test_an_old_sqlite_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"3\.35 or later"):
        Database(f"sqlite:///{tmp_path}/old.db")


def test_commands_name_their_database_and_warn_of_a_new_one(tmp_path, database_url):
    url = database_url if "sqlite" in database_url else database_url.replace("@", ":hidden@") + "?password=hidden"
    first, second = (command("keys", "create", name, "--role", "read", database_url=url, cwd=tmp_path) for name in "ab")
    assert "Made a new" in first.stderr and "Made a new" not in second.stderr
    assert database_url.rpartition("/")[2] in second.stderr and "hidden" not in first.stderr
    assert len(first.stdout.split()) == 1


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(204)
        self.end_headers()


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", None])
def test_webhooks_trust_the_operators_authority(tmp_path, monkeypatch, variable):
    def openssl(words):
        subprocess.run([program("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "trusted").mkdir()
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    openssl(f"{new} -subj /CN=lab -keyout ca.key -out trusted/ca.pem -addext keyUsage=keyCertSign")
    signed = "-CA trusted/ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    openssl(f"{new} -subj /CN=hook -keyout hook.key -out hook.pem {signed}")
    openssl("rehash trusted")
    for name, path in {"SSL_CERT_FILE": "trusted/ca.pem", "SSL_CERT_DIR": "trusted"}.items():
        monkeypatch.setenv(name, os.fspath(tmp_path / path) if name == variable else "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "hook.pem", tmp_path / "hook.key")
    with (
        HTTPServer(("127.0.0.1", 0), Receiver) as receiver,
        Server(data_dir=tmp_path, workers=0, webhook_hosts="127.0.0.1") as server,
    ):
        receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        webhook = {"url": f"https://127.0.0.1:{receiver.server_port}/", "secret": "whsec_" + "A" * 32}
        experiment = server.api.submit(datasets=[server.api.upload(blobs(), target="y")["id"]], webhook=webhook)
        server.api.post(f"{experiment.url}/cancel").raise_for_status()
        attempt = eventually(lambda: experiment.items("deliveries")[0]["attempts"])[0]
    assert attempt["status"] == 204 if variable else "CERTIFICATE_VERIFY_FAILED" in attempt["error"]
