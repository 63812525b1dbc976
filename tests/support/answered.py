"""The requests that a release answered on its frozen database, kept in tests/answered for every later one to answer."""

import json
import lzma
import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from support import releases
from support.api import Api, ok
from support.needs import ROOT
from support.servers import Server

FOLDER = ROOT / "tests/answered"
_EXPERIMENT = "/v1/experiments/{id}"
_PLOT = _EXPERIMENT + "/plots/{kind}.{format}"


def _option_values(api, experiment):
    """Some values of each option that suit this experiment. Whether they suit a route is for the release to say."""
    spec = experiment["spec"]
    predictions = ok(api.get(f"/v1/experiments/{experiment['id']}/predictions", params={"limit": 1}))
    truth = predictions["items"][0]["truth"]
    return {
        "dataset": [spec["datasets"][0]["name"]],
        "method": [spec["methods"][0]["name"]],
        "metric": spec["datasets"][0].get("metrics") or spec["metrics"],
        "split": [0],
        "weight": ["origin"],
        "label": [truth if isinstance(truth, str) else "y"],
        "by": ["clinic"],
        "rope": [0.02],
        "scope": ["these_origins"],
        "inner": ["false"],
        "layout": ["wide"],
        "format": ["csv"],
        "limit": [2],
        "cursor": ["1.0"],
        "threshold": [0.3],
    }


def _answered_on(api, path, operation, values):
    """Each option by itself, and last of all as many together as the release takes."""

    def url(options):
        return f"{path}?{urlencode(options)}".removesuffix("?")

    parameters = [each for each in operation["parameters"] if each["in"] == "query"]
    required = {each["name"]: values[each["name"]][0] for each in parameters if each["required"]}
    offered = [(each["name"], value) for each in parameters for value in values.get(each["name"], ())]
    alone = [required, *(required | {name: value} for name, value in offered)]
    together = required
    for name, value in offered:
        if api.get(url(together | {name: value})).is_success:
            together = together | {name: value}
    return [url(options) for options in (*alone, together) if api.get(url(options)).is_success]


def _answered(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    tables = [path for path in paths if path.startswith(_EXPERIMENT) and "layout" in str(paths[path].get("get"))]
    kinds = paths[_PLOT]["get"]["description"].removeprefix("The kinds: ").removesuffix(".").split(", ")
    urls = []
    for experiment in api.items("/v1/experiments", status="succeeded"):
        values = _option_values(api, experiment)
        for path in tables:
            urls += _answered_on(api, path.format(id=experiment["id"]), paths[path]["get"], values)
        for kind in kinds:
            path = _PLOT.format(id=experiment["id"], kind=kind, format="svg")
            # Drawing is slow, so a plot keeps only the request with the most options.
            urls += _answered_on(api, path, paths[_PLOT]["get"], values)[-1:]
    return list(dict.fromkeys(urls))


def _by_shape(name):
    """A release's requests, each under its text with the experiment's place in the study for its id."""
    oldest_first = reversed(releases.load(releases.FOLDER / name)["answers"]["/v1/experiments"]["items"])
    places = {experiment["id"]: str(place) for place, experiment in enumerate(oldest_first)}
    return {re.sub(r"ex_\w+", lambda id: places[id[0]], url): url for url in releases.load(FOLDER / name)}


def new_in(name):
    """The requests of the release with this file. Every release freezes the same study first, so many are not new."""
    earlier = {shape for path in FOLDER.iterdir() if path.name < name for shape in _by_shape(path.name)}
    return [url for shape, url in _by_shape(name).items() if shape not in earlier]


def record(version, source=None):
    """Asks a release what it answers. `source` is its checkout, unless it is the one that is installed."""
    release = releases.load(releases.FOLDER / f"{version}.json.xz")
    roots = [source, Path(source, "app"), Path(source, "worker")] if source else []
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(Path(folder, "doubleloop.db"))) as database:
            database.executescript("\n".join(release["sql"]))
        with Server(data_dir=folder, workers=0, pythonpath=roots) as server:
            api = Api(server.url, headers={"Authorization": f"Bearer {releases.KEY}"})
            assert ok(api.get("/health"))["version"] == version
            urls = _answered(api)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{version}.json.xz").write_bytes(lzma.compress(json.dumps(urls).encode()))
