"""The section that a report opens with: the one answer, with the warnings folded away below it."""

from doubleloop.rendering.document import Block, Details, Text
from doubleloop.rendering.typeset import INCOMPLETE
from doubleloop.results.answer.across import enough_ranked, plain_across_datasets
from doubleloop.results.answer.headline import PlainAnswer, plain_answer
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.study.remarks import merged_warnings


def _answer(draft: Draft) -> list[Block]:
    view = draft.view
    alerts = list(view.study.run().alerts)
    blocks: list[Block] = [Text(alert, tone="error") for alert in (alerts if view.complete else [INCOMPLETE, *alerts])]
    is_alone = len(view.entries) == 1
    by_dataset = [_headline(plain_answer(view, entry), None if is_alone else entry.name) for entry in view.entries]
    if ranking := enough_ranked(view):
        blocks.append(_headline(plain_across_datasets(view, ranking), "Across datasets"))
        blocks.append(Details("The answer for each dataset", by_dataset))
    else:
        blocks += by_dataset
    if warnings := merged_warnings(view):
        title = "1 warning" if len(warnings) == 1 else f"{len(warnings)} warnings"
        blocks.append(Details(title, [Text(warning) for warning in warnings]))
    return blocks


def _headline(answer: PlainAnswer, subject: str | None) -> Text:
    return Text(answer["headline"], subject, "verdict won" if answer["beats_chance"] else "verdict")


# Its headline is in plain words already, and a warning's remedy must be typed as it stands.
THE_ANSWER = Section(id="answer", title="Answer", build=_answer, on_page="top", is_verbatim=True)
