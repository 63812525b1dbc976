"""A zip with all that it takes to check an experiment without this service."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import IO, Any

import numpy as np

from doubleloop.errors import Conflict
from doubleloop.experiment.entry import Entry
from doubleloop.results import tables_of
from doubleloop.results.rows import Rows
from doubleloop.results.study.methods import methods_paragraphs
from doubleloop.results.view import View
from doubleloop.services import analyses
from doubleloop.services.context import Service
from doubleloop.services.documents.recipes import described_cells, described_table, table_of_method
from doubleloop.services.experiments import lifecycle
from doubleloop.services.models import evaluations
from doubleloop.services.results.cohort import open_evaluation
from doubleloop.stages.versions import OWN
from doubleloop.tasks.problem import features_of


def write_bundle(file: IO[bytes], service: Service, view: View, *, tables: bool) -> None:
    """Write the zip for reproducing the experiment. With `tables`, it holds the data too."""
    info = lifecycle.get(service, view.source.version.id)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _write_datasets(archive, view, with_values=tables)
        _write_results(archive, service, view)
        _write_json(archive, "spec.json", info.spec)
        _write_json(
            archive, "status.json", info.model_dump(mode="json", exclude={"spec"}) | {"complete": view.complete}
        )
        _write_cells(archive, view)
        archive.writestr("methods.txt", "\n\n".join(methods_paragraphs(view)) + "\n")
        _write_code(archive, info.versions or {})


def _write_json(archive: zipfile.ZipFile, name: str, value: object) -> None:
    archive.writestr(name, json.dumps(value, indent=1))


def _write_results(archive: zipfile.ZipFile, service: Service, view: View) -> None:
    """Every table of the experiment, of its analyses and of its evaluations."""
    experiment = view.source.version.id
    _write_tables(archive, "results", tables_of(view))
    of_analyses = analyses.listing(service, experiment)
    _write_json(archive, "analyses.json", [each.model_dump(mode="json") for each in of_analyses])
    for analysis in of_analyses:
        _write_tables(archive, f"analyses/{analysis.id}", analyses.results(service, analysis.id).analysis.tables())
    of_evaluations = evaluations.of_experiment(service, experiment)
    _write_json(archive, "evaluations.json", [each.model_dump(mode="json") for each in of_evaluations])
    for evaluation in of_evaluations:
        with suppress(Conflict):  # One that release 0.2.0 made has no tables.
            of_cohort = tables_of(open_evaluation(service, evaluation.model, evaluation.id))
            _write_tables(archive, f"evaluations/{evaluation.id}", of_cohort)


def _write_tables(archive: zipfile.ZipFile, folder: str, tables: Mapping[str, Rows]) -> None:
    for name, table in tables.items():
        with archive.open(f"{folder}/{name}.csv", "w", force_zip64=True) as member:
            member.writelines(table.csv())


def _write_datasets(archive: zipfile.ZipFile, view: View, *, with_values: bool) -> None:
    def described(entry: Entry, path: str) -> dict[str, Any]:
        if with_values:
            _write_values(archive, entry, path)
        return described_table(entry, path)

    datasets = {entry.name: described(entry, f"tables/{entry.index}.npz") for entry in view.entries}
    for entry in view.entries:
        if history := entry.derived_from:
            datasets[entry.name]["derived_from"] = history.model_dump(mode="json", exclude_none=True)
    for track in view.tracks():
        if path := table_of_method(track):
            by_method = datasets[track.entry.name].setdefault("methods", {})
            by_method[track.spec.name] = described(track.entry.seen_by(track.method), path)
    _write_json(archive, "datasets.json", datasets)


def _write_values(archive: zipfile.ZipFile, entry: Entry, path: str) -> None:
    problem = entry.problem
    arrays = {"y": problem.y, "rows": problem.rows, "sample_weight": problem.weights, "groups": problem.groups}
    given: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    with archive.open(path, "w", force_zip64=True) as member:
        np.savez(member, x=features_of(entry.table, problem).matrix, **given)


def _write_cells(archive: zipfile.ZipFile, view: View) -> None:
    """One cell at a time, as each lists its rows."""
    cells = (cell for track in view.tracks() if not track.is_external for cell in described_cells(view, track))
    with archive.open("cells.json", "w", force_zip64=True) as member:
        member.write(b"[")
        for index, cell in enumerate(cells):
            if index:
                member.write(b",")
            member.write(json.dumps(cell).encode())
        member.write(b"]")


def _write_code(archive: zipfile.ZipFile, versions: Mapping[str, str]) -> None:
    needed = (f"{name}=={version}\n" for name, version in versions.items() if name not in OWN)
    archive.writestr("requirements.txt", "".join(needed))
    archive.writestr("reproduce.py", files("doubleloop.services.documents").joinpath("reproduce.py").read_bytes())
    for module in sorted(files("doubleloop.portable").iterdir(), key=str):
        if module.name.endswith(".py"):
            archive.writestr(f"portable/{module.name}", module.read_bytes())
