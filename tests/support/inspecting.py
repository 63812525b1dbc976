"""Inspect a table with any of an upload's fields, without a service."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from doubleloop.data.inspection import inspect_here
from doubleloop.data.options import Limits, ReadOptions
from doubleloop.data.sheet import Source
from doubleloop.data.table import Table
from doubleloop.data.warnings import with_whole_remedy
from doubleloop.spec.roles import Roles
from doubleloop.tasks.posing import pose

LIMITS = Limits(10**8, 10**5, 10**4, 10**7, 1000, 2**32, 60)


class Inspected:
    """A frame or a file's bytes, as an upload with these fields would take it."""

    def __init__(self, content, **fields):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False).encode()
        self.content = content
        self.fields = fields
        roles = Roles(**{name: value for name, value in fields.items() if name in Roles.model_fields})
        options = ReadOptions(**{name: value for name, value in fields.items() if name not in Roles.model_fields})
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            path.write_bytes(content)
            inspection = inspect_here(Source.of(path, options, LIMITS, roles), roles)
            reading = inspection.reading
            stored = reading.path.read_bytes()
        self.table = Table(reading.rows, reading.columns, lambda at, size: stored[at : at + size], reading.lines)
        self.problem = pose(self.table, roles) if roles.target else None
        self.findings = inspection.findings
        self.warnings = {each.code: each for each in reading.notices + inspection.role_notices}

    def __getitem__(self, name):
        column = self.table.by_name[name]
        if column.type == "numeric":
            return self.table.numbers(column)
        coded = self.table.coded(column)
        return np.array([*coded.levels, None])[coded.codes]

    @property
    def features(self):
        return [column.name for column in self.problem.features]

    def cured(self, warning):
        """The same upload with the remedy of this warning, or of the one with this code, which must then be gone."""
        warning = self.warnings[warning] if isinstance(warning, str) else warning
        again = Inspected(self.content, **self.fields | with_whole_remedy(warning, self.fields).remedy)
        assert warning.code not in again.warnings
        return again
