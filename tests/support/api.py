"""The HTTP interface, with short cuts for the tests."""

import secrets
import time

import httpx
import pandas as pd


class Api(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, timeout=120, trust_env=False, **options)

    def try_upload(self, content, filename=None, route="/v1/datasets", **fields):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        return self.post(route, files={"file": (filename or f"t{secrets.token_hex(6)}.csv", content)}, data=fields)

    def upload(self, content, filename=None, **fields):
        return ok(self.try_upload(content, filename, **fields))

    def submit(self, **spec):
        return Experiment(self, ok(self.post("/v1/experiments", json=spec))["id"])

    def run(self, **spec):
        return self.submit(**spec).wait()

    def validate(self, **spec):
        return ok(self.post("/v1/experiments/validate", json=spec))

    def items(self, url, **params):
        page = ok(self.get(url, params=params))
        found = page["items"]
        while page["next"]:
            page = ok(self.get(page["next"]))
            found += page["items"]
        return found


class Experiment:
    def __init__(self, api, id):
        self.api, self.id, self.url = api, id, f"/v1/experiments/{id}"

    @property
    def info(self):
        return ok(self.api.get(self.url))

    @property
    def done(self):
        return self.info["progress"]["done"]

    def wait(self, status="succeeded", seconds=240):
        deadline = time.monotonic() + seconds
        while (info := ok(self.api.get(self.url, params={"wait": 2})))["status"] in ("queued", "running"):
            assert time.monotonic() < deadline, info["progress"]
        assert info["status"] == status, (info["error"], info["warnings"])
        return self

    def get(self, table, **params):
        return self.api.get(f"{self.url}/{table}", params=params)

    def items(self, table, **params):
        return self.api.items(f"{self.url}/{table}", **params)

    def values(self, table="scores", **params):
        return [item["value"] for item in self.items(table, **params)]

    def analyse(self, kind, method="m", **options):
        return Analysis(self.api, ok(self.try_analysis(kind, method, **options))["id"])

    def try_analysis(self, kind, method="m", **options):
        return self.api.post(f"{self.url}/analyses", json={"kind": kind, "method": method, **options})

    def tables(self):
        names = ("scores", "best-params", "cv-scores", "predictions", "summary", "splits")
        return {name: self.get(name, format="csv").raise_for_status().text for name in names}


class Analysis(Experiment):
    def __init__(self, api, id):
        self.api, self.id, self.url = api, id, f"/v1/analyses/{id}"

    def results(self):
        return self.wait().items("results")


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response, status=422):
    """The details of a problem, by pointer."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    return {error["pointer"]: error["detail"] for error in body["errors"]} or {None: body["detail"]}


def warnings_of(thing):
    found = {}
    for warning in thing["warnings"]:
        found[warning["code"]] = f"{found.get(warning['code'], '')} {warning['message']}".strip()
    return found
