"""Turn what a page tells its user into what a paper tells its reader: no advice, and no empty rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from doubleloop.rendering.document import Block, Details, Grid, Text
from doubleloop.rendering.typeset import MISSING, capitalised

_DASH = "\u2013"
_COMMANDS = (
    "Add Ask Check Choose Compare Consider Correct Delete Do Filter Give Keep Leave List Look Merge Name Raise Read "
    "Remove Rename Report Run See Send Set Submit Try Tune Upload Use Widen"
)
_COMMAND = "|".join(_COMMANDS.split())
# A sentence that begins with a command or a purpose, speaks to the user, or holds a route or a request.
_ADVICE = re.compile(rf"^(?:{_COMMAND}|To)\b|^(?:If|For) .*, (?i:{_COMMAND}) |\byour?\b|(?:^|\s)/[a-z]|[{{\"]")
# The end of a sentence that turns to a command.
_CLOSING_ADVICE = re.compile(rf"(?:[:;]|, so) (?:{_COMMAND.lower()}) .*")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+(?=[A-Za-z/'\"])")


def without_advice(text: str) -> str:
    """The sentences that state something. The service gives each cause and its remedy a sentence of their own."""
    first, *others = (_CLOSING_ADVICE.sub(".", sentence) for sentence in _BETWEEN_SENTENCES.split(text))
    statements = " ".join([first, *(sentence for sentence in others if not _ADVICE.search(sentence))])
    return re.sub(r"(?<=\d )cell(?=s?\b)", "fit", statements)


def tidied(grid: Grid) -> Grid:
    """The table without the rows and columns that hold no figure, and with a dash for any other missing one."""

    def is_empty(cells: Iterable[str]) -> bool:
        distinct = set(cells)
        return MISSING in distinct and distinct <= {MISSING, ""}

    rows = [row for row in grid.rows if not is_empty(row[grid.labels :])]
    kept = [index for index in range(len(grid.header)) if not is_empty(row[index] for row in rows)]
    rows = [[_DASH if row[index] == MISSING else row[index] for index in kept] for row in rows]
    notes = list(grid.notes)
    if any(_DASH in row for row in rows):
        notes.append("A dash marks a figure that is not defined.")
    return replace(grid, header=[grid.header[index] for index in kept], rows=rows, notes=notes)


def for_readers(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks of a section of the result page, unfolded and tidied."""
    for block in blocks:
        if isinstance(block, Details):
            yield from () if block.is_only_for_pages else for_readers(block.blocks)
        elif isinstance(block, Grid):
            grid = tidied(block)
            yield from [grid] if grid.rows else []
        elif isinstance(block, Text):
            subject = block.subject and capitalised(block.subject)
            yield Text(without_advice(block.text), subject, "quiet" if block.tone == "quiet" else "")
        else:
            yield replace(block, left_out=())
