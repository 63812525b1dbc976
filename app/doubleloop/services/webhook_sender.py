"""Send the messages that are due, as the Standard Webhooks specification describes."""

import json
import logging
import os
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError
from standardwebhooks import Webhook

from doubleloop.errors import DoubleloopError, Invalid
from doubleloop.results.scores.summary import SUMMARY
from doubleloop.results.view import Filters, View
from doubleloop.services import analyses
from doubleloop.services.context import Service, moment
from doubleloop.services.experiments.webhooks import check_url
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.settings import Settings
from doubleloop.store.database import Now
from doubleloop.store.models import Analysis, Delivery, Job

log = logging.getLogger(__name__)

_PAUSES = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 50_000)
_TIMEOUT_SECONDS = 10
# A sender that dies leaves its delivery to be tried again after this long.
_CLAIM_SECONDS = 60
_SENDERS = 3
_MOST_ROWS = 1000


@contextmanager
def sending(service: Service) -> Iterator[None]:
    """Sends due webhooks from background threads while the context is open."""
    stopping = threading.Event()

    def send() -> None:
        while not stopping.wait(0.5):
            try:
                with suppress(OperationalError):
                    while _send_one(service):
                        pass
            except Exception:
                log.exception("A webhook could not be sent.")

    for _ in range(_SENDERS if service.settings.webhook_hosts else 0):
        threading.Thread(target=send, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _send_one(service: Service) -> bool:
    due = Delivery.due_at <= Now()
    with service.database.read() as session:
        query = select(Delivery, Job.webhook, Job.id).join(Job).where(due)
        earliest = session.execute(query.order_by(Delivery.due_at).limit(1)).first()
    if earliest is None:
        return False
    delivery, target, experiment = earliest
    this = update(Delivery).where(Delivery.serial == delivery.serial)
    with service.database.write() as session:
        unchanged = this.where(Delivery.due_at == delivery.due_at)
        if session.scalar(unchanged.values(due_at=Now() + _CLAIM_SECONDS).returning(Delivery.serial)) is None:
            return True
    if not delivery.attempts:
        # Stored before it is sent, so that every attempt has the same body.
        delivery.body = _with_results(service, experiment, delivery.body)
        with service.database.write() as session:
            session.execute(this.values(body=delivery.body))
    attempts = [*delivery.attempts, _attempt(service.settings, target or {}, delivery)]
    status = attempts[-1]["status"] or 0
    log.info("A webhook was answered with %s.", status or attempts[-1]["error"], extra={"experiment": experiment})
    over = 200 <= status < 300 or status == 410 or len(attempts) > len(_PAUSES)
    with service.database.write() as session:
        session.execute(this.values(attempts=attempts, due_at=None if over else Now() + _PAUSES[len(attempts) - 1]))
    return True


def _with_results(service: Service, experiment: str, body: str) -> str:
    """The body with the summary, which takes too long for the transaction that ends a job; or without, if it fails."""
    message = json.loads(body)
    data = message["data"]
    if "summary" in data:
        return body
    data["summary"] = None
    with suppress(DoubleloopError):
        view = View(StoredCells(service, experiment), Filters(data.get("dataset"), data.get("method")))
        rows = SUMMARY.rows(view).as_list(_MOST_ROWS + 1)
        data |= {"summary": rows[:_MOST_ROWS], "complete": view.complete and len(rows) <= _MOST_ROWS}
        if message["type"].startswith(Analysis.KIND):
            data["verdict"] = analyses.get(service, data["id"]).verdict
    return json.dumps(message)


def _authorities() -> ssl.SSLContext | bool:
    """httpx would read these only together with the proxy variables and .netrc, which webhooks do not heed."""
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    return ssl.create_default_context(cafile=file, capath=folder) if file or folder else True


def _attempt(settings: Settings, target: dict[str, str], delivery: Delivery) -> dict[str, Any]:
    now = int(time.time())
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(now),
        "webhook-signature": Webhook(target["secret"]).sign(delivery.id, moment(now), delivery.body),
    }
    try:
        # Checked again, as the operator's list may have changed. The answer's body is never read.
        url = check_url(settings, target["url"])
        verify = _authorities() if url.scheme == "https" else True
        with (
            httpx.Client(verify=verify, timeout=_TIMEOUT_SECONDS, follow_redirects=False, trust_env=False) as client,
            client.stream("POST", url, content=delivery.body, headers=headers) as response,
        ):
            return {"at": now, "status": response.status_code, "error": None}
    except (httpx.HTTPError, Invalid, OSError) as error:
        return {"at": now, "status": None, "error": f"{type(error).__name__}: {error}"[:300]}
