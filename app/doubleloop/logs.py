"""Logs as one JSON object a line, or as text, with the ids of the request and the experiment."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
experiment_id: ContextVar[str | None] = ContextVar("experiment_id", default=None)

_FIELDS = ("experiment", "method", "path", "status", "milliseconds", "caller")
# No key is logged on purpose. This is for one that a client puts where it does not belong.
_KEY = re.compile(r"dl_[\w-]{20,}")


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        context = {"request": request_id.get(), **{name: getattr(record, name, None) for name in _FIELDS}}
        context["experiment"] = context["experiment"] or experiment_id.get()
        fields = {name: value for name, value in context.items() if value is not None}
        message = super().format(record)
        if self._as_json:
            line = json.dumps({"time": time, "level": record.levelname, "message": message, **fields})
        else:
            line = " ".join([time, record.levelname, message, *(f"{k}={v!r}" for k, v in fields.items())])
        return _KEY.sub("dl_...", line)


def configure(format: str | None) -> None:
    """Send logs to standard error as "json" or "text": by default, text on a terminal and JSON elsewhere."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=format == "json" or (format is None and not handler.stream.isatty())))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for noisy in ("alembic", "celery.worker.strategy", "celery.app.trace", "matplotlib", "fontTools", "httpx"):
        logging.getLogger(noisy).setLevel(logging.WARNING)
