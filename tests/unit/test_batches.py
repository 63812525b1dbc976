import csv
import io
import json

import pyarrow as pa

from doubleloop.rendering.batches import csv_of_batches, flat_batch
from doubleloop.rendering.csv_files import csv_chunks, long_rows

TEXTS = ["plain", "=1+1", " @x", "-", "-3.5", 'a "b", c', "two\nlines", "Aβ42", "\u00a0=x", None]
NUMBERS = [1.0, -2.0, 0.1, 1 / 3, 123456.789, 0.0, None, 0.25, 2.5, -0.5]


def as_csv(columns, spread):
    return b"".join(csv_of_batches([flat_batch({k: pa.array(v) for k, v in columns.items()}, spread, ())]))


def test_a_table_written_by_columns_is_the_one_written_by_rows():
    columns = {
        "text": TEXTS,
        "number": NUMBERS,
        "count": list(range(10)),
        "labels": [[each for each in TEXTS[:count] if each] for count in range(10)],
        "scores": [None, *({'a"': each, "=b": 0.5} for each in NUMBERS[1:])],
    }
    spread, items = {"scores": ['a"', "=b", "absent"]}, pa.table(columns).to_pylist()
    assert as_csv(columns, spread) == b"".join(csv_chunks(long_rows(list(columns), spread, items)))


def test_numbers_of_any_size_read_back_exactly():
    numbers = [5e-324, 1e-7, 1.2345678901234567e-5, 1e15, 1e22, -1.7e308]
    text = as_csv({"x": numbers, "scores": [{"a": each} for each in numbers]}, {}).decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["x"]) for row in rows] == [json.loads(row["scores"])["a"] for row in rows] == numbers
