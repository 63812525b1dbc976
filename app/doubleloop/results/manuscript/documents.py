"""A written manuscript as its two documents: the main text, and the supplement."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from doubleloop.rendering.document import Block, Chapter, Document, Grid, Picture, Text
from doubleloop.results import SECTIONS
from doubleloop.results.draft import Draft
from doubleloop.results.manuscript.checklist import checklist
from doubleloop.results.manuscript.for_readers import for_readers
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.plain_names import plain, reworded
from doubleloop.results.study.references import REFERENCES
from doubleloop.results.study.remarks import merged_warnings


def main_text(paper: Paper) -> Document:
    """The manuscript itself."""
    return Document(paper.title, paper.chapters)


def supplement(paper: Paper, threshold: float | None) -> Document:
    """What the main text had no room for, then the sections of the result page, and the checklist."""
    view = paper.view
    chapters = [Chapter("cited", "Tables and figures that the main text cites", paper.in_supplement)]
    sections = [section for section in SECTIONS if section.in_supplement]
    for chapter in Draft(view, threshold).write(sections):
        chapters.append(replace(chapter, blocks=list(_numbered(paper, for_readers(chapter.blocks)))))
    warnings = reworded([Text(warning) for warning in merged_warnings(view)], plain(view))
    chapters.append(Chapter("checks", "What the automatic checks found", list(for_readers(warnings))))
    chapters.append(Chapter("tripod", "TRIPOD+AI checklist", list(_numbered(paper, [checklist(paper)]))))
    chapters.append(Chapter("references", "References", _references_in(chapters)))
    return Document(f"Supplement to: {paper.title}", [chapter for chapter in chapters if chapter.blocks])


def _references_in(chapters: Sequence[Chapter]) -> list[Block]:
    """The publications that these chapters cite by author and year, in the order of the alphabet."""
    text = " ".join(block.text for chapter in chapters for block in chapter.blocks if isinstance(block, Text))
    cited = sorted(str(reference) for reference in REFERENCES.values() if reference.short in text)
    return [Text(reference, tone="reference") for reference in cited]


def _numbered(paper: Paper, blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Grid):
            yield replace(block, caption=f"{paper.next_label('Table', is_minor=True)}. {block.caption}")
        elif isinstance(block, Picture):
            yield replace(block, title=f"{paper.next_label('Figure', is_minor=True)}. {block.title}")
        else:
            yield block
