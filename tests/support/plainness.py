"""Finds the habits that make source hard to read. `python tests/support/plainness.py [PATH ...]` lists them."""

import ast
import sys
from pathlib import Path

VAGUE_NAMES = {"found", "own", "filling", "Kind", "Subject", "Standing", "Typist"}


def is_text_or_list(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.JoinedStr | ast.List | ast.ListComp | ast.Tuple)


def is_truth_value(node):
    if isinstance(node, ast.Call):
        node = node.func
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    is_named_so = name in ("bool", "any", "all") or name.lstrip("_").startswith(("is_", "has_", "are_", "with_"))
    return is_negation or is_named_so or isinstance(node, ast.Compare | ast.BoolOp)


def repeats_by_truth_value(node):
    """As in `[item] * is_wanted`. Any repetition of an f-string counts, as it can mean nothing else."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    sides = [(node.left, node.right), (node.right, node.left)]
    return any(isinstance(a, ast.JoinedStr) or (is_text_or_list(a) and is_truth_value(b)) for a, b in sides)


def assigns_several_things(node):
    """As in `a, b = f(), g()`. An exchange, which needs the old values, is fine."""
    if not (isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple)):
        return False
    if not isinstance(node.targets[0], ast.Tuple):
        return False
    read = {ast.unparse(part) for value in node.value.elts[1:] for part in ast.walk(value)}
    return not any(ast.unparse(target) in read for target in node.targets[0].elts)


def plain_walruses(tree):
    """Those that are a whole condition, or what it compares."""
    for node in ast.walk(tree):
        conditions = [node.test] if isinstance(node, ast.If | ast.While) else getattr(node, "ifs", [])
        for condition in conditions:
            if isinstance(condition, ast.UnaryOp):
                condition = condition.operand
            yield condition.left if isinstance(condition, ast.Compare) else condition


def name_given_by(node):
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return node.attr
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    return node.arg if isinstance(node, ast.arg) else ""


def tricks_in(path):
    tree = ast.parse(path.read_text())
    allowed = set(plain_walruses(tree))
    for node in ast.walk(tree):
        if repeats_by_truth_value(node):
            yield node.lineno, "a truth value as a count: write an if"
        if assigns_several_things(node):
            yield node.lineno, "several things in one assignment: give each its statement"
        if isinstance(node, ast.NamedExpr) and node not in allowed:
            yield node.lineno, "an assignment inside an expression: give it its statement"
        if (name := name_given_by(node).lstrip("_")) in VAGUE_NAMES:
            yield node.lineno, f"{name}: name it for what it holds"


def tricks_under(*roots):
    paths = [path for root in map(Path, roots) for path in ([root] if root.is_file() else sorted(root.rglob("*.py")))]
    return [f"{path}:{line}: {trick}" for path in paths for line, trick in sorted(set(tricks_in(path)))]


if __name__ == "__main__":
    print(*tricks_under(*sys.argv[1:] or ["app", "worker"]), sep="\n")
