"""The summary as LaTeX and as Markdown."""

import re
from collections.abc import Iterator, Sequence

from doubleloop.reports.rows import ONE_CLASS_NOTE, SummaryRow

HEADER = ("Dataset", "Method", "Metric", "Mean", "SD", "95% interval", "Splits")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}
_INCOMPLETE = "Incomplete: the experiment has unfinished cells."


def figure(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1000 else f"{value:.3g}"


def summary_cells(rows: Sequence[SummaryRow]) -> Iterator[list[str]]:
    for row in rows:
        interval = "n/a" if row["ci_low"] is None else f"{figure(row['ci_low'])} to {figure(row['ci_high'])}"
        splits = f"{row['splits']}" + f" of {row['planned_splits']}" * (row["splits"] < row["planned_splits"])
        yield [row["dataset"], row["method"], row["metric"], figure(row["mean"]), figure(row["sd"]), interval, splits]


def _notes(rows: Sequence[SummaryRow], complete: bool) -> list[str]:
    return [_INCOMPLETE] * (not complete) + [ONE_CLASS_NOTE] * any(row["one_class_tests"] for row in rows)


def latex_table(rows: Sequence[SummaryRow], *, complete: bool) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = ["".join(_LATEX.get(character, character) for character in cell) for cell in cells]
        return " & ".join(escaped[:3] + [cell.replace("-", "$-$") for cell in escaped[3:]]) + r" \\"

    note = [rf"\multicolumn{{7}}{{l}}{{{text}}} \\" for text in _notes(rows, complete)]
    body = [line(HEADER), r"\midrule", *map(line, summary_cells(rows)), r"\bottomrule", *note]
    return "\n".join(
        [r"% Needs \usepackage{booktabs}", r"\begin{tabular}{lllrrrr}", r"\toprule", *body, r"\end{tabular}", ""]
    )


def markdown_table(rows: Sequence[SummaryRow], *, complete: bool) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"([\\`*_\[\]<>|&$~!])", r"\\\1", cell) for cell in cells) + " |"

    lines = [line(HEADER), "|---|---|---|--:|--:|--:|--:|", *map(line, summary_cells(rows))]
    return "\n".join([*lines, *(f"\n{text}" for text in _notes(rows, complete)), ""])
