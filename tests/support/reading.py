"""Read bytes as an upload would, without a service."""

import io
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from doubleloop.data.options import Limits, ReadOptions
from doubleloop.data.reading import read_table
from doubleloop.data.sheet import Source
from doubleloop.data.warnings import warnings_about
from doubleloop.spec.roles import Roles
from doubleloop.tasks.posing import pose

LIMITS = Limits(10**7, 10**5, 10**4, 10**6, 1000, 2**32, 60)


class Read:
    def __init__(self, content, target=None, origin=None, **options):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            labelled = [name for name in (target, origin) if name]
            reading = read_table(Source(path, Path(folder), ReadOptions(**options), LIMITS, labelled))
            with reading.table() as table:
                self.columns = {column.name: _values(table, column) for column in table.columns}
                roles = Roles(target=target, origin=origin)
                notices = reading.notices + warnings_about(table, roles, pose(table, roles) if target else None)
        self.types = {column.name: column.type for column in reading.columns}
        self.features = [column.name for column in reading.columns if column.feature]
        self.remedies = {notice.code: notice.remedy for notice in notices}
        self.read_as = reading.read_as
        self.warnings = {
            code: " ".join(n.message for n in notices if n.code == code) for code in {n.code for n in notices}
        }


def _values(table, column):
    if column.type == "numeric":
        return [value if value == value else None for value in table.numbers(column).tolist()]
    coded = table.coded(column)
    return [coded.levels[code] if code >= 0 else None for code in coded.codes]


def csv_of(frame, **options):
    return frame.to_csv(index=False, **options)


def parquet_of(**columns):
    parquet.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def excel_of(frame, engine="openpyxl", **options):
    frame.to_excel(file := io.BytesIO(), engine=engine, **options)
    return file.getvalue()
