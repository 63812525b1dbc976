"""Call methods and metrics as a reader would: "random forest" and "AUC", where the API has field names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from doubleloop.learners import catalogue
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.rendering.document import Block, Details, Grid, Text
from doubleloop.results.view import View
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.titles import metric_title

Reword = Callable[[str], str]


def method_title(method: ResolvedMethod) -> str:
    """What a sentence calls the method: its estimator in words, unless the user has given it another name."""
    learner = catalogue.estimators().get(method.estimator)
    if learner is None or method.name != method.estimator:
        return method.name
    return learner.title or method.name.replace("_", " ")


def plain(view: View) -> Reword:
    """The function that puts the field names of the view's methods and metrics in words, wherever a text has them."""
    return view.source.remembered("plain names", lambda: _rewording(view))


def _rewording(view: View) -> Reword:
    entries = view.source.entries
    listed = {metric for entry in entries for metric in entry.metrics}
    titles = {metric: metric_title(metric) for metric in METRICS if "_" in metric or metric in listed}
    titles |= {method.name: method_title(method) for method in view.methods}
    # What the user wrote stays as it is, even where it holds one of these names.
    of_user = [method.name for method in view.methods if method.name != method.estimator]
    for entry in entries:
        problem = entry.problem
        of_user += [
            entry.name,
            *problem.classes,
            *problem.origin_names(),
            *(column.name for column in problem.features),
        ]
    written = set(re.findall(r"\w+", " ".join(of_user)))
    titles = {name: title for name, title in titles.items() if name not in written}
    return lambda text: re.sub(r"\w+", lambda word: titles.get(word[0], word[0]), text)


def reworded(blocks: Sequence[Block], reword: Reword) -> list[Block]:
    """The blocks, with their sentences and cells in those words. A picture rewords itself."""
    return [_reworded(block, reword) for block in blocks]


def _reworded(block: Block, reword: Reword) -> Block:
    if isinstance(block, Text):
        return replace(block, text=reword(block.text), subject=block.subject and reword(block.subject))
    if isinstance(block, Grid):
        return replace(block, caption=reword(block.caption), rows=[list(map(reword, row)) for row in block.rows])
    if isinstance(block, Details):
        return replace(block, blocks=reworded(block.blocks, reword))
    return block
