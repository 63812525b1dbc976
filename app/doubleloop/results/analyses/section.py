"""The report's section for each kind of analysis. Every analysis is shown, as choosing among them would bias it."""

from collections.abc import Iterator
from functools import partial

from doubleloop.rendering.document import Block, Picture, Text, note
from doubleloop.results.analyses import ANALYSES
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.surroundings import AnalysisJob, of_author


def _of_kind(kind: str, draft: Draft) -> list[Block]:
    return [block for job in draft.view.study.analyses() if job.kind == kind for block in _blocks(job)]


def _blocks(job: AnalysisJob) -> Iterator[Block]:
    subject = f"{job.method} on {job.dataset}"
    analysis = job.results
    author = map(note, of_author("analysis", job.added_by))
    if analysis is None:
        yield note(job.reason or "", subject)
        yield from author
        return
    verdict = analysis.verdict()
    yield Text(verdict, subject, "verdict")
    yield from author
    yield from (Text(warning.message) for warning in job.warnings if warning.message not in verdict)
    yield note(analysis.describe())
    yield from analysis.blocks()
    if analysis.has_scores:
        yield Picture(f"{analysis.plot_title}, {subject}", f"{analysis.route}/plot", analysis.image)


OF_ANALYSES = [Section(id=kind, title=each.title, build=partial(_of_kind, kind)) for kind, each in ANALYSES.items()]
