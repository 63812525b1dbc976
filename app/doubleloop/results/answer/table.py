"""The one answer that a report opens with: is there a signal, which method to use, and what to expect of it."""

from collections.abc import Iterator

from doubleloop.results.answer.across import enough_ranked, plain_across_datasets
from doubleloop.results.answer.added_value import NO_ADDED_VALUE, AddedValue, added_value
from doubleloop.results.answer.headline import PlainAnswer, plain_answer
from doubleloop.results.answer.verdict import Verdict, verdict_across_datasets, verdict_on
from doubleloop.results.base import COMPARES_ALL_SPLITS, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, Rows
from doubleloop.results.view import View


class AnswerRow(Verdict, PlainAnswer, AddedValue):
    """The one answer on a metric: for a dataset, or across the datasets where `dataset` is None."""


def _answer(view: View, options: Options) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, AnswerRow]]:
        if ranking := enough_ranked(view):
            plain = plain_across_datasets(view, ranking)
            yield (0,), {**verdict_across_datasets(view, ranking), **plain, **NO_ADDED_VALUE}
            return
        for entry in view.entries:
            yield (entry.index,), {**verdict_on(view, entry), **plain_answer(view, entry), **added_value(view, entry)}

    return Rows(AnswerRow, keyed)


ANSWER = ResultTable(
    id="answer",
    title="The answer",
    description="Whether there is a signal, which method to use, and what to expect of it: as the report opens.",
    row_types=(AnswerRow,),
    options=Options,
    heeds=("metric", "weight"),
    refuses={
        **COMPARES_ALL_SPLITS,
        "method": "The answer is about all the methods. Leave method out, or use /comparison.",
    },
    compares_methods=True,
    follows_study=True,
    build=_answer,
)
