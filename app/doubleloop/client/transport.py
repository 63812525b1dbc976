"""Requests that outlast a restart of the service, and errors that carry its explanation."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from doubleloop.client.notices import tell

_TEMPORARY_STATUSES = (429, 502, 503, 504)


class ClientError(Exception):
    """The base of the client's own errors."""


class Unreachable(ClientError):
    """The service did not answer, its answer broke off, or what answered is not doubleloop."""


class ApiError(ClientError):
    """The service refused. `errors` holds a `pointer` and a `detail` for each bad field."""

    def __init__(self, response: httpx.Response) -> None:
        is_problem = "problem+json" in response.headers.get("content-type", "")
        problem: Any = response.json() if is_problem else {"detail": f"{response.url} answered {response.status_code}."}
        self.status: int = response.status_code
        self.detail: str = problem["detail"]
        if self.status == 401:
            self.detail = "The service needs a key that it knows. Give api_key, or --api-key on the command line."
        self.errors: list[dict[str, str]] = problem.get("errors", [])
        lines = [f"{error['pointer']}: {error['detail']}".removeprefix(": ") for error in self.errors]
        super().__init__("\n".join(lines) or self.detail)


class Transport:
    """The HTTP connection to one service, with its key and its retries."""

    def __init__(self, url: str, api_key: str | None, retry_seconds: float, project: str | None = None) -> None:
        if not re.fullmatch(r"https?://[^\s/]+\S*", url, re.IGNORECASE):
            raise ValueError(f"{url!r} is not the address of a service. Give one such as http://127.0.0.1:8000.")
        if api_key:
            api_key = api_key.strip()
            if not re.fullmatch(r"[!-~]+", api_key):
                raise ValueError("The API key holds spaces or other characters that no key has. Copy it again.")
        try:
            local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
        except httpx.InvalidURL as error:
            raise ValueError(f"{url!r} is not the address of a service: {error}.") from None
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        if project is not None:
            if not re.fullmatch(r"[!-~]+", project):
                raise ValueError(f"{project!r} cannot be a project's name. `doubleloop projects` lists yours.")
            headers["X-Project"] = project
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(900, connect=10), trust_env=not local
        )
        self._retry_seconds = retry_seconds

    def request(self, method: str, path: str, *, patience: float = 0, **options: Any) -> httpx.Response:
        """Send a request, and repeat it through an outage for `retry_seconds` or `patience`, whichever is longer."""
        first_failure: float | None = None

        def out_of_time(state: RetryCallState) -> bool:
            # From the first failure, as a long poll or an upload may itself take longer than the allowance.
            nonlocal first_failure
            elapsed = state.seconds_since_start or 0
            first_failure = elapsed if first_failure is None else first_failure
            return elapsed - first_failure + state.upcoming_sleep > max(self._retry_seconds, patience)

        # Every request that the client makes is safe to repeat.
        retrying = Retrying(
            retry=retry_if_exception(_is_temporary), wait=wait_exponential(0.1, max=2), stop=out_of_time, reraise=True
        )
        return retrying(self._send, method, path, options)

    def _send(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        try:
            response = self.http.request(method, path, **options)
        except httpx.RemoteProtocolError as error:
            # A part of an answer is never returned. Asking again gives the whole, or the service's reason.
            raise Unreachable(f"The answer from {self.http.base_url} broke off ({error}). Ask again.") from None
        except httpx.TransportError as error:
            message = f"{self.http.base_url} does not answer ({error}). Is `doubleloop serve` running?"
            raise Unreachable(message) from None
        if not response.is_success:
            raise ApiError(response)
        if warning := response.headers.get("x-warning"):
            tell([{"message": warning}])
        return response

    def json(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """Send a request, and return the JSON object of its answer."""
        response = self.request(method, path, **options)
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise Unreachable(f"What answers at {self.http.base_url} is not doubleloop. Check the address.") from None

    def post(self, path: str, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> dict[str, Any]:
        """Send a JSON body, which may hold NumPy values and ranges, and return the JSON object of the answer."""
        headers = {"Content-Type": "application/json"}
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        return self.json("POST", path, content=as_json(dict(body)), headers=headers)

    def items(self, path: str, params: dict[str, Any]) -> list[dict[str, Any]]:
        """The items of all the pages of a list."""
        return [item for page in self.pages(path, params) for item in page["items"]]

    def pages(self, path: str, params: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Each page of a list, fetched as it is needed."""
        page = self.json("GET", path, params={"limit": 10_000, **params})
        yield page
        while page["next"]:
            # Only its query, so that the key goes to no other host, however a proxy names the service.
            page = self.json("GET", path, params=httpx.URL(page["next"]).params)
            yield page


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status in _TEMPORARY_STATUSES)


def as_json(value: Any) -> str:
    """JSON of a value that may hold NumPy's types and ranges."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    """A range or a NumPy value in JSON's types, so that a grid may be np.logspace(...) or a range."""
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be sent as JSON. Use numbers, text, lists and dicts.")
