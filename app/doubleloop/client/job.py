"""What experiments, final models, analyses and evaluations share: a status, controls, and tables of results."""

import warnings
from typing import Any, Self

import pandas as pd

from doubleloop.client.notices import DoubleloopWarning
from doubleloop.client.transport import Transport


class Job:
    """Work on the service, under one path of its API."""

    def __init__(self, transport: Transport, id: str, path: str) -> None:
        self._transport = transport
        self.id = id
        self._path = path

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    def info(self) -> dict[str, Any]:
        """Its current status, progress and warnings, with all else that the service says of it."""
        return self._transport.json("GET", self._path)

    def cancel(self) -> dict[str, Any]:
        """Stop the running fits, keep the finished cells, and return the new status."""
        return self._transport.json("POST", f"{self._path}/cancel")

    def resume(self) -> Self:
        """Go on after a cancellation, from the finished cells."""
        self._transport.request("POST", f"{self._path}/resume")
        return self

    def dependents(self) -> list[dict[str, Any]]:
        """All that was made from it, by anyone, and would be deleted with it."""
        return self._transport.items(f"{self._path}/dependents", {})

    def delete(self) -> list[dict[str, Any]]:
        """Delete it from the service with all that was made from it, which is returned. If it is running, it stops."""
        response = self._transport.request("DELETE", self._path, headers={"Prefer": "return=representation"})
        # An earlier release of the service does not say.
        return list(response.json()["items"]) if response.content else []

    def file(self, route: str, **options: Any) -> bytes:
        """Any result as the service sends it, such as `file("report.html")` or `file("scores", format="xlsx")`."""
        response = self._transport.request("GET", f"{self._path}/{route}", params=options)
        self._warn_unless_complete(response.headers.get("x-complete") != "false")
        return response.content

    def items(self, table: str, **filters: Any) -> tuple[list[dict[str, Any]], bool]:
        """A result table's rows from all its pages, and whether the job was complete."""
        pages = list(self._transport.pages(f"{self._path}/{table}", filters))
        complete = pages[-1]["complete"]
        self._warn_unless_complete(complete)
        return [item for page in pages for item in page["items"]], complete

    def table(self, name: str, *, wide: bool = False, **filters: Any) -> pd.DataFrame:
        """Any result table by its name in the API. `attrs["complete"]` says whether the job was complete."""
        if filters.get("format", "json") != "json":
            raise ValueError(f"A frame has no format. For a file, use file({name!r}, format={filters['format']!r}).")
        if wide or filters.get("layout") == "wide":
            tight = self._transport.json("GET", f"{self._path}/{name}", params={"layout": "wide", **filters})
            complete = tight["complete"]
            self._warn_unless_complete(complete)
            frame = pd.DataFrame.from_dict(tight, orient="tight") if tight["index"] else pd.DataFrame()
        else:
            items, complete = self.items(name, **filters)
            frame = pd.DataFrame(items)
        frame.attrs["complete"] = complete
        return frame

    def _warn_unless_complete(self, complete: bool) -> None:
        if not complete:
            message = f"{self.id} is not finished, so this is only a part of its results."
            warnings.warn(message, DoubleloopWarning, stacklevel=2)
