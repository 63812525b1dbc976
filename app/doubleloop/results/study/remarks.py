"""The sections that close a report: the warnings, and what the others have left out."""

from doubleloop.rendering.document import Block, Text
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft


def _warnings(draft: Draft) -> list[Block]:
    # The verdict has those of a poor choice.
    return [Text(warning.message) for warning in draft.view.study.run().warnings if warning.code != "poor_choice"]


def _not_shown(draft: Draft) -> list[Block]:
    return list(dict.fromkeys(draft.omissions))


WARNINGS = Section(id="warnings", title="Warnings", build=_warnings, on_page=None)
NOT_SHOWN = Section(id="not-shown", title="Not shown", build=_not_shown, on_page="end")
