"""The section that a report opens with: the one answer, with the warnings folded away below it."""

from doubleloop.rendering.document import Block, Details, Text, note
from doubleloop.rendering.typeset import INCOMPLETE
from doubleloop.results.answer.across import enough_ranked, plain_across_datasets
from doubleloop.results.answer.added_value import added_value
from doubleloop.results.answer.headline import PlainAnswer, plain_answer
from doubleloop.results.answer.signal import NEAR_THE_LINE
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.study.remarks import merged_warnings

_CORRECTED = "What to expect allows for picking among the methods, so it can be worse than the test scores below."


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
    for entry in view.entries:
        if sentence := added_value(view, entry)["added_value"]:
            blocks.append(Text(sentence, None if is_alone else entry.name, "verdict"))
    if len(view.methods) > 1:
        blocks.append(note(_CORRECTED))
    if warnings := merged_warnings(view):
        title = "1 warning" if len(warnings) == 1 else f"{len(warnings)} warnings"
        blocks.append(Details(title, [Text(warning) for warning in warnings]))
    return blocks


def _headline(answer: PlainAnswer, subject: str | None) -> Text:
    is_clear = answer["beats_chance"] and (answer["p_chance"] or 0) <= NEAR_THE_LINE[0]
    return Text(answer["headline"], subject, "verdict won" if is_clear else "verdict")


# Its headline is in plain words already, and a warning's remedy must be typed as it stands.
THE_ANSWER = Section(id="answer", title="Answer", build=_answer, on_page="top", in_supplement=False, is_verbatim=True)
