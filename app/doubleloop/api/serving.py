"""What every answer with a result shares: its ETag, its warnings and its file name."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from fastapi import HTTPException, Request, Response

from doubleloop import __version__
from doubleloop.api.turns import in_turn
from doubleloop.results.source import Version
from doubleloop.results.view import View
from doubleloop.spec.base import Notice

UNCHANGED: dict[int | str, dict[str, Any]] = {304: {"description": "Unchanged since that ETag"}}


@dataclass(frozen=True)
class Served:
    """The results of a job as one request gets them."""

    name: str
    version: Version
    complete: bool
    # The methods that were trained elsewhere.
    external: Sequence[str] = ()
    # The options of the request that have no effect on this result.
    without_effect: Sequence[str] = ()

    @classmethod
    def of(cls, view: View, without_effect: Sequence[str] = (), *, with_study: bool = False) -> "Served":
        """The results of a view. `with_study` is for one that shows analyses, final models or evaluations too."""
        version = view.source.version
        if with_study:
            version = replace(version, state=f"{version.state} {view.study.state()}")
        return cls(view.source.name, version, view.complete, view.external, without_effect)

    def headers(self, request: Request) -> dict[str, str]:
        """The headers of every result. Raises a 304 if the client's copy is current, so call it before any work."""
        identity = f"{__version__} {self.version} {request.url.path}?{request.url.query}"
        tag = f'"{hashlib.sha256(identity.encode()).hexdigest()[:32]}"'
        headers = {"X-Complete": json.dumps(self.complete), "ETag": f"W/{tag}", "Cache-Control": "private, no-cache"}
        if self.without_effect:
            # A file or a picture has no other place for it.
            headers["X-Warning"] = " ".join(notice.message for notice in idle_notices(self.without_effect))
        if tag in request.headers.get("if-none-match", ""):
            raise HTTPException(304, headers=headers)
        return headers

    def file_header(self, file: str, disposition: str = "attachment") -> dict[str, str]:
        """The header that names a download after its job, so that those of two never have one name."""
        words = re.findall(r"[a-z0-9]+", normalize("NFKD", self.name).encode("ascii", "ignore").decode().lower())
        stem, _, suffix = file.partition(".")
        parts = ["-".join(words)[:60], self.version.id[:11], stem]
        if not self.complete:
            parts.append("incomplete")
        return {"Content-Disposition": f'{disposition}; filename="{"-".join(filter(None, parts))}.{suffix}"'}


def idle_notices(options: Sequence[str]) -> list[Notice]:
    """A warning for each option that had no effect."""
    return [
        Notice(code="option_without_effect", message=f"The option {option} has no effect on this result.")
        for option in options
    ]


def file_route(queue: str, *media_types: str) -> dict[str, Any]:
    """The arguments of a route that waits in this queue, and answers with a file of one of these types."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    responses = {200: {"content": content}, **UNCHANGED}
    return {"response_class": Response, "responses": responses, "dependencies": [in_turn(queue)]}
