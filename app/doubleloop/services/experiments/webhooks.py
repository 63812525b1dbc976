"""Tell another service that an experiment has ended, as the Standard Webhooks specification describes."""

import json
import logging
import os
import secrets
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal

import httpx
from pydantic import BaseModel
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from standardwebhooks import Webhook

from doubleloop.errors import Invalid, listed
from doubleloop.services.context import Service, moment
from doubleloop.settings import Settings
from doubleloop.store.database import Now
from doubleloop.store.models import Delivery, Job

log = logging.getLogger(__name__)

_PAUSES = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 50_000)
_TIMEOUT_SECONDS = 10
# A sender that dies leaves its delivery to be tried again after this long.
_CLAIM_SECONDS = 60
_SENDERS = 3


class Attempt(BaseModel):
    """One try at sending a webhook, with the HTTP status or the error that it met."""

    at: datetime
    status: int | None
    error: str | None


class DeliveryInfo(BaseModel):
    """One webhook message, its state, and the attempts to send it."""

    id: str
    type: str
    state: Literal["pending", "delivered", "failed"]
    attempts: list[Attempt]
    next_attempt_at: datetime | None


def check_url(settings: Settings, text: str) -> httpx.URL:
    """Parsed by the client that will send to it, so that the two cannot disagree about its host."""
    try:
        url = httpx.URL(text)
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
        allowed = {url.host, f"{url.host}:{port}"} & {host.lower() for host in settings.webhook_hosts}
    except (httpx.InvalidURL, ValueError):
        raise Invalid.at(("webhook", "url"), "This is not a URL. Give one such as https://host/path.") from None
    if url.scheme not in ("http", "https") or url.userinfo or not allowed:
        raise Invalid.at(
            ("webhook", "url"),
            "A webhook goes by http or https, without a password, to a host that the operator lists in "
            f"DOUBLELOOP_WEBHOOK_HOSTS: {listed(settings.webhook_hosts) or 'none so far'}.",
        )
    return url


def enqueue(session: Session, job: Job) -> None:
    """In the transaction that ends the experiment, so that no ending goes untold."""
    if job.webhook is not None:
        data = {name: getattr(job, name) for name in ("id", "name", "status", "error")}
        event = {"type": f"{job.kind}.{job.status}", "timestamp": moment(time.time()).isoformat()}
        body = json.dumps(event | {"data": data | {"failed_cells": job.failed}})
        session.add(Delivery(id=f"msg_{secrets.token_hex(12)}", job=job.serial, body=body, due_at=Now()))


def deliveries(session: Session, job: Job) -> Iterator[DeliveryInfo]:
    """The job's webhook deliveries, oldest first."""
    for row in session.scalars(select(Delivery).filter_by(job=job.serial).order_by(Delivery.serial)):
        delivered = any(200 <= (attempt["status"] or 0) < 300 for attempt in row.attempts)
        yield DeliveryInfo(
            id=row.id,
            type=json.loads(row.body)["type"],
            state="delivered" if delivered else "pending" if row.due_at else "failed",
            attempts=row.attempts,
            next_attempt_at=moment(row.due_at) if row.due_at else None,
        )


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
        if (found := session.execute(query.order_by(Delivery.due_at).limit(1)).first()) is None:
            return False
    delivery, target, experiment = found
    this = update(Delivery).where(Delivery.serial == delivery.serial)
    with service.database.write() as session:
        unchanged = this.where(Delivery.due_at == delivery.due_at)
        if session.scalar(unchanged.values(due_at=Now() + _CLAIM_SECONDS).returning(Delivery.serial)) is None:
            return True
    attempts = [*delivery.attempts, _attempt(service.settings, target or {}, delivery)]
    status = attempts[-1]["status"] or 0
    log.info("A webhook was answered with %s.", status or attempts[-1]["error"], extra={"experiment": experiment})
    over = 200 <= status < 300 or status == 410 or len(attempts) > len(_PAUSES)
    with service.database.write() as session:
        session.execute(this.values(attempts=attempts, due_at=None if over else Now() + _PAUSES[len(attempts) - 1]))
    return True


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
