"""What the user of a final model should know, beyond what its fits warned of."""

from doubleloop.data.values.pandas_spellings import level_for_missing, lost_levels, merge_unless_text
from doubleloop.errors import listed, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.spec.base import Notice
from doubleloop.tasks import aggregation


def of_external_rows(validated: Entry) -> list[Notice]:
    """Warnings that the model, which trains on every row, differs from those that the outer splits tested."""
    splits = (validated.splits[facts.split] for facts in validated.facts)
    return validated.resampling.final_model_notices(validated.problem, splits)


def of_aggregation(entry: Entry) -> list[Notice]:
    """The warning that a model which was scored by origin answers by row."""
    if not entry.problem.aggregate:
        return []
    message = (
        "The model predicts single rows, but it was tuned and scored on one prediction for each origin. To get that "
        f"performance, give each origin {aggregation.describe(entry.problem)}."
    )
    return [Notice(code="predicts_rows", message=message)]


def of_reading(entry: Entry) -> list[Notice]:
    """Warnings about categories that `pandas.read_csv` changes before a downloaded model can see them."""
    messages = []
    for name, levels in entry.categories.items():
        if merge_unless_text(levels):
            messages.append(f"{quoted(name)} has categories that differ only as text. Read the table with dtype=str.")
        if lost := lost_levels(levels):
            column = entry.table.coded(entry.table.by_name[name]).take(entry.problem.rows)
            outcome = (
                "The column had no gaps, so the model takes a missing value there for that category."
                if level_for_missing(column)
                else "Read the table with keep_default_na=False, or a downloaded model predicts otherwise."
            )
            messages.append(f"pandas.read_csv takes {listed(lost)} in {quoted(name)} for a missing value. {outcome}")
    return [Notice(code="categories_in_pandas", message=message) for message in messages[:20]]
