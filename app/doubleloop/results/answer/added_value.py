"""The answer's sentence on what the other columns add to the kept ones."""

from typing_extensions import TypedDict

from doubleloop.experiment.entry import Entry
from doubleloop.methods.gains import NO_METHOD_ALONE, adding_methods
from doubleloop.results.comparison.gain import gains_on
from doubleloop.results.view import View


class AddedValue(TypedDict):
    """The gain over the kept columns alone, as a sentence and as figures. All are None where no method keeps any."""

    # Where a method keeps some columns: the sentence on what the others add.
    added_value: str | None
    # How much they add to its score.
    gain: float | None
    gain_low: float | None
    gain_high: float | None


NO_ADDED_VALUE: AddedValue = {"added_value": None, "gain": None, "gain_low": None, "gain_high": None}


def added_value(view: View, entry: Entry) -> AddedValue:
    """The gain of the first method that has one. The best method's would be too large, for having been picked."""
    (metric,) = view.narrowed_to_one_metric().metrics(entry)
    if gains := gains_on(view, entry, metric):
        row = gains[min(gains)]
        return {
            "added_value": row["verdict"],
            "gain": row["gain"],
            "gain_low": row["ci_low"],
            "gain_high": row["ci_high"],
        }
    return NO_ADDED_VALUE | {"added_value": NO_METHOD_ALONE if adding_methods(entry.methods, entry.problem) else None}
