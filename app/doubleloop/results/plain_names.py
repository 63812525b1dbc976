"""Call things as a reader would: "random forest", "AUC" and "patients", where the API has field names and rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from doubleloop.experiment.write_up import Words
from doubleloop.learners import catalogue
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.rendering.document import Block, Details, Grid, Text
from doubleloop.rendering.typeset import capitalised
from doubleloop.results.view import View
from doubleloop.spec.roles import Roles
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.titles import metric_title
from doubleloop.tasks.problem import Problem

Reword = Callable[[str], str]

_UNITS_OF_TIME = ("hours", "days", "weeks", "months", "years")


def method_title(method: ResolvedMethod) -> str:
    """What a sentence calls the method: its estimator in words, unless the user has given it another name."""
    learner = catalogue.estimators().get(method.estimator)
    if learner is None or method.name != method.estimator:
        return method.name
    return learner.title or method.name.replace("_", " ")


def by_the_horizon(words: Words, roles: Roles, problem: Problem) -> str:
    """When a risk is for, as in "within 5 years" where the column of times is named after its unit."""
    name = words.name(roles.time or "")
    horizon = f"{problem.horizon:,.10g}"
    units = [word for word in re.findall(r"[a-z]+", name.lower()) if word in _UNITS_OF_TIME]
    # With late entry, every risk counts from the earliest entry, and not from the row's own.
    if problem.entries is not None:
        return f"between {name} {problem.entries.min():,.4g} and {horizon}"
    if len(units) == 1:
        return f"within {horizon} {units[0].removesuffix('s') if horizon == '1' else units[0]}"
    return f"by {name} {horizon}"


def plain(view: View) -> Reword:
    """The function that puts a text in the reader's words: methods, metrics, columns, and the rows and origins."""
    return view.source.remembered(("plain names", view.for_paper), lambda: _rewording(view))


def in_study_nouns(view: View) -> Reword:
    """The function that calls rows and origins what the study does, and changes nothing else."""
    written = _written_by_user(view) if view.words.nouns() else set()
    nouns = {ours: theirs for ours, theirs in view.words.nouns().items() if ours not in written}
    if not nouns:
        return str

    def replacement(match: re.Match[str]) -> str:
        article, ours = match.groups()
        theirs = nouns[ours.lower()]
        if article:
            return f"{article[0]}{'n' if theirs[0].lower() in 'aeio' else ''} {theirs}"
        return capitalised(theirs) if ours[0].isupper() else theirs

    pattern = re.compile(rf"\b(?:(an?) )?({'|'.join(nouns)})\b", re.IGNORECASE)
    return lambda text: pattern.sub(replacement, text)


def _written_by_user(view: View) -> set[str]:
    """The words that stay as they are, because the user may have written them."""

    def collect() -> set[str]:
        words = view.source.words
        texts = [method.name for method in view.methods if method.name != method.estimator]
        texts += [*words.names.values(), *(name for by_value in words.values.values() for name in by_value.values())]
        texts += view.study.authors()
        for entry in view.source.entries:
            problem = entry.problem
            texts += [entry.name, *problem.classes, *problem.origin_names(), *(each.name for each in problem.features)]
        return set(re.findall(r"\w+", " ".join(texts)))

    return view.source.remembered("written by the user", collect)


def _rewording(view: View) -> Reword:
    listed = {metric for entry in view.source.entries for metric in entry.metrics}
    titles = {metric: metric_title(metric) for metric in METRICS if "_" in metric or metric in listed}
    titles |= {method.name: method_title(method) for method in view.methods}
    titles = {name: title for name, title in titles.items() if name not in _written_by_user(view)}
    with_nouns = in_study_nouns(view)

    def reword(text: str) -> str:
        if label := _as_label(text, view.words):
            return label
        text = with_nouns(re.sub(r"\w+", lambda word: titles.get(word[0], word[0]), text))
        return re.sub(r"(?<!\w)'([^']+)'", lambda quote: f"'{view.words.name(quote[1])}'", text)

    return reword


def _as_label(text: str, words: Words) -> str | None:
    """A text that is only a column's name, or that and one of its values, as the study calls them.

    Within a sentence only a quoted name is changed, as a column may be called "time" or "class".
    """
    column, equals, value = text.partition(" = ")
    if column not in words.names and column not in words.values:
        return None
    return words.name(column) + equals + words.value(column, value)


def reworded(blocks: Sequence[Block], reword: Reword) -> list[Block]:
    """The blocks, with their sentences and cells in those words. A picture rewords itself."""
    return [_reworded(block, reword) for block in blocks]


def _reworded(block: Block, reword: Reword) -> Block:
    if isinstance(block, Text):
        return replace(block, text=reword(block.text), subject=block.subject and reword(block.subject))
    if isinstance(block, Grid):
        header, notes, *rows = (list(map(reword, texts)) for texts in (block.header, block.notes, *block.rows))
        return replace(block, caption=reword(block.caption), header=header, rows=rows, notes=notes)
    if isinstance(block, Details):
        return replace(block, title=reword(block.title), blocks=reworded(block.blocks, reword))
    return replace(block, title=reword(block.title), left_out=list(map(reword, block.left_out)))
