"""Rules of the design that import-linter cannot state."""

import ast

from doubleloop.tasks import TASKS
from support.needs import ROOT
from support.plainness import tricks_under


def test_no_code_outside_tasks_branches_on_a_tasks_name():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for root in ("app", "worker")
        for path in (ROOT / root).rglob("*.py")
        if "tasks" not in path.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in TASKS for part in ast.walk(node))
    ]
    assert found == []


def test_the_source_has_none_of_the_tricks_that_make_it_hard_to_read():
    assert tricks_under(ROOT / "app", ROOT / "worker") == []
