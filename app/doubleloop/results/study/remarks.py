"""The warnings of an experiment, each said once, and the section on what the other sections have left out."""

import re

from doubleloop.errors import quoted
from doubleloop.rendering.document import Block
from doubleloop.rendering.typeset import in_words
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.view import View
from doubleloop.spec.base import Notice

# They are about the run, and say nothing of its results.
_ONLY_FOR_THE_OPERATOR = ("auto_simplified",)


def method_warned_of(view: View, warning: Notice) -> str | None:
    """The name of the method that a warning begins with, if it is about one."""
    return next((each.name for each in view.methods if warning.message.startswith(f"Method {quoted(each.name)}")), None)


def merged_warnings(view: View) -> list[str]:
    """The warnings' messages. Of those that differ only in their method and their figures, the first stands for all."""
    alike: dict[str, list[tuple[str | None, str]]] = {}
    for warning in view.study.run().warnings:
        # The alerts above the answer have said it.
        if warning.code == "no_results" or (view.for_paper and warning.code in _ONLY_FOR_THE_OPERATOR):
            continue
        method = method_warned_of(view, warning)
        key = warning.message
        if method is not None:
            subject, _, text = key.removeprefix(f"Method {quoted(method)}").partition(": ")
            key = subject + re.sub(r"[\d.,%]+", "", text)
        alike.setdefault(key, []).append((method, warning.message))
    messages = []
    for (first, message), *rest in alike.values():
        others = list(dict.fromkeys(quoted(method) for method, _ in rest if method and method != first))
        messages.append(f"{message} The like holds for {in_words(others)}." if others else message)
    return messages


def _not_shown(draft: Draft) -> list[Block]:
    return list(dict.fromkeys(draft.omissions))


NOT_SHOWN = Section(id="not-shown", title="Not shown", build=_not_shown, on_page="end", in_supplement=False)
