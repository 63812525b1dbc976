"""Match sent predictions to the test rows of their splits: each exactly once, and no other."""

from collections import defaultdict
from collections.abc import Sequence

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.external.reading import Sent


def in_test_order(entry: Entry, sent: Sequence[Sent]) -> dict[int, list[Sent]]:
    """By split, the prediction for each of its test rows. Raises Invalid unless they are just those."""
    ids, by_split = entry.sample_ids, defaultdict[int, list[tuple[int, Sent]]](list)
    row_of = {ids.levels[code]: row for row, code in enumerate(ids.codes.tolist())} if ids else None
    for each in sent:
        if each.said.dataset not in (None, entry.name):
            raise each.refusal("dataset", f"This request is for {quoted(entry.name)}. Send each dataset's apart.")
        by_split[each.said.split].append((_row(each, row_of), each))
    _refuse_counting_from_one(entry, {split: {row for row, _ in own} for split, own in by_split.items()})
    return {split: _of_split(entry, split, by_split[split]) for split in sorted(by_split)}


def _row(each: Sent, row_of: dict[str, int] | None) -> int:
    row, name = each.said.row, "" if each.said.sample_id is None else str(each.said.sample_id)
    if not name or (row_of is None and row is not None and name == "NA"):
        if row is None:
            raise each.refusal("row", "It does not say which row it is for. Give row or sample_id.")
        return row
    if row_of is None:
        raise each.refusal("sample_id", "The dataset was uploaded without sample_id. Give row instead.")
    if name not in row_of:
        padded = [known for known in row_of if known.lstrip("0") == name]
        remedy = f"Its zeros were lost, as in {quoted(padded[0])}: read it as text." if padded else "Correct it."
        raise each.refusal("sample_id", f"No row has the identifier {quoted(name)}. {remedy}")
    if row not in (None, row_of[name]):
        raise each.refusal("row", f"{quoted(name)} is row {row_of[name]}, counting from 0, not {row}. Give only one.")
    return row_of[name]


def _test_rows(entry: Entry, split: int) -> list[int]:
    is_run = any(facts.split == split for facts in entry.facts)
    return list(entry.problem.rows[entry.splits[split][1]].tolist()) if is_run else []


def _refuse_counting_from_one(entry: Entry, rows: dict[int, set[int]]) -> None:
    def fit(of_splits: int, of_rows: int) -> bool:
        return all({r - of_rows for r in own} == set(_test_rows(entry, s - of_splits)) for s, own in rows.items())

    for shifts, what in (((0, 1), "rows"), ((1, 0), "splits"), ((1, 1), "rows and the splits")):
        if fit(*shifts) and not fit(0, 0):
            raise Invalid.at((), f"The {what} seem to be counted from 1, and here they count from 0. Subtract 1.")


def _of_split(entry: Entry, split: int, sent: Sequence[tuple[int, Sent]]) -> list[Sent]:
    if not (tested := _test_rows(entry, split)):
        run = listed(facts.split for facts in entry.facts)
        raise sent[0][1].refusal("split", f"There is no split {split}. They count from 0, and are {run}.")
    found, wanted = dict[int, Sent](), set(tested)
    for row, each in sent:
        if row in found:
            raise each.refusal("row", f"{_called(entry, row)} stands twice in split {split}. Send each once.")
        if row not in wanted:
            is_trained = row in entry.problem.rows[entry.splits[split][0]]
            cause = f"{_called(entry, row)} is {'a training' if is_trained else 'no test'} row of split {split}."
            raise each.refusal("row", f"{cause} Send only its test rows, as /splits lists them.")
        found[row] = each
    if lacking := [row for row in tested if row not in found]:
        cause = f"Split {split} lacks {len(lacking):,} of its {len(tested):,} test rows: {listed(sorted(lacking))}."
        raise Invalid.at((), f"{cause} Send whole splits.")
    return [found[row] for row in tested]


def _called(entry: Entry, row: int) -> str:
    ids = entry.sample_ids
    return f"Row {row}" + (f" ({quoted(ids.levels[ids.codes[row]])})" if ids and row < len(ids.codes) else "")
