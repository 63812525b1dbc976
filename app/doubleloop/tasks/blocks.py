"""Find the columns of each block that an experiment names."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.spec.roles import Roles, role_names
from doubleloop.tasks.problem import Problem

Written = Mapping[str, Sequence[str]]


def with_blocks(problem: Problem, table: Table, roles: Roles, blocks: Written | None) -> Problem:
    """The problem with the columns of each block. Raises Invalid."""
    return replace(problem, blocks=columns_of_blocks(table, roles, blocks)) if blocks else problem


def columns_of_blocks(table: Table, roles: Roles, blocks: Written) -> dict[str, tuple[str, ...]]:
    """Each block's columns, in the table's order. Raises Invalid.

    No column is in two blocks. A pattern takes only features, and none that a block names in full.
    """
    taken = set(role_names(roles))
    candidates = [column.name for column in table.columns if column.feature and column.name not in taken]
    passed_over = {*(roles.exclude or ()), *(item for items in blocks.values() for item in items)}
    block_of: dict[str, str] = {}
    for block, items in blocks.items():
        if block in table.by_name:
            raise Invalid.at(("blocks", block), f"A column is called {quoted(block)} too. Give the block another name.")
        for index, item in enumerate(items):
            path = ("blocks", block, index)
            if item in table.by_name:
                names = [item]
            elif matches := _matching(item, candidates):
                names = [name for name in matches if name not in passed_over]
            else:
                raise Invalid.at(path, _why_none(item, table))
            for name in names:
                if block_of.setdefault(name, block) != block:
                    raise Invalid.at(path, f"{quoted(name)} is in {quoted(block_of[name])} too. Put it in one block.")
    return {block: tuple(name for name in table.by_name if block_of.get(name) == block) for block in blocks}


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    # Brackets are common in names, as in "weight [kg]", so they stand for themselves.
    return list(filter(re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match, names))


def _why_none(item: str, table: Table) -> str:
    if "*" in item or "?" in item:
        return f"No feature matches {quoted(item)}. Check its capitals: * stands for any text, and ? for one character."
    return unknown("column", item, table.by_name)
