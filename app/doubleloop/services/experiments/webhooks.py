"""The messages that tell another service that a job has ended. `services/webhook_sender.py` sends them."""

import json
import secrets
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import httpx
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from doubleloop.errors import Invalid, listed
from doubleloop.services.context import moment
from doubleloop.settings import Settings
from doubleloop.store.database import Now
from doubleloop.store.models import Delivery, Job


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


def enqueue(session: Session, job: Job, event: str | None = None) -> None:
    """In the transaction that ends the job, so that no ending goes untold. The webhook is that of its experiment."""
    experiment: Job | None = job
    while experiment is not None and experiment.parent is not None:
        experiment = session.get(Job, experiment.parent)
    if experiment is not None and experiment.webhook is not None:
        data = {name: getattr(job, name) for name in ("id", "name", "status", "error")}
        data |= {"failed_cells": job.failed, "experiment": experiment.id}
        data |= {name: experiment.spec[name] for name in ("tags", "metadata")}
        if job is not experiment:
            data |= {"dataset": experiment.spec["datasets"][job.entry]["name"]}
            data |= {"method": experiment.spec["methods"][job.method]["name"]}
        body = {"type": f"{job.kind}.{event or job.status}", "timestamp": moment(time.time()).isoformat(), "data": data}
        id = f"msg_{secrets.token_hex(12)}"
        session.add(Delivery(id=id, job=experiment.serial, body=json.dumps(body), due_at=Now()))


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
