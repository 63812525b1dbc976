"""The summary as people read it: its cells and notes, and as LaTeX and Markdown."""

import re
from collections.abc import Iterator, Sequence

from doubleloop.reports.latex import as_latex
from doubleloop.reports.rows import FROM_ROWS_NOTE, ONE_CLASS_NOTE, SummaryRow, external_note
from doubleloop.resampling import RESAMPLINGS
from doubleloop.tasks import METRICS

HEADER = ("Dataset", "Method", "Metric", "Mean", "SD", "95% interval", "Splits")
INCOMPLETE = "Incomplete: the experiment has unfinished cells, or awaits predictions."


def figure(value: float | None, beside: float = 0) -> str:
    """A number as the summary shows it: mostly to three decimals, or as exactly as a larger one `beside` it."""
    if value is None:
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:z.3f}" if value == 0 or 0.01 <= max(abs(value), beside) < 1000 else f"{value:.3g}"


def _reach(*values: float | None) -> float:
    return min(max(abs(value or 0) for value in values), 1)


def span(low: float | None, high: float | None) -> str:
    """An interval, as in "0.712 to 0.845"."""
    return "n/a" if low is None else " to ".join(figure(end, _reach(low, high)) for end in (low, high))


def with_interval(value: float | None, low: float | None, high: float | None) -> str:
    """A value, with its interval in brackets if it has one."""
    return figure(value, _reach(low, high)) + f" ({span(low, high)})" * (low is not None)


def in_words(names: Sequence[str], joining: str = "and", most: int = 8) -> str:
    """A list for a sentence, as in "a, b and c"."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return f" {joining} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def summary_cells(rows: Sequence[SummaryRow]) -> Iterator[list[str]]:
    """The text of each row of the summary, in the columns of HEADER."""
    for row in rows:
        interval = span(row["ci_low"], row["ci_high"])
        is_pooled = row["mean"] is None and row["pooled"] is not None
        mean = f"{figure(row['pooled'])} (pooled)" if is_pooled else figure(row["mean"])
        splits = f"{row['splits']}" + f" of {row['planned_splits']}" * (row["splits"] < row["planned_splits"])
        yield [
            row["dataset"],
            row["method"] + " (external)" * row.get("external", False),
            row["metric"],
            mean,
            figure(row["sd"]),
            interval,
            splits,
        ]


def summary_notes(rows: Sequence[SummaryRow], *, complete: bool) -> list[str]:
    """The notes below the summary, such as that it is incomplete, and which class is positive."""
    notes = [INCOMPLETE] * (not complete)
    notes += [ONE_CLASS_NOTE] * any(row["one_class_tests"] for row in rows)
    notes += [FROM_ROWS_NOTE] * any(FROM_ROWS_NOTE in (row["reason"] or "") for row in rows)
    withheld = filter(None, (each.why_no_interval for each in RESAMPLINGS.values()))
    notes += [why for why in withheld if any(why in (row["reason"] or "") for row in rows)]
    notes += ["Each origin counts once, however many rows it has."] * any(row["weight"] == "origin" for row in rows)
    external = list(dict.fromkeys(row["method"] for row in rows if row.get("external")))
    notes += [external_note(external)] * bool(external)
    sided = [row for row in rows if METRICS[row["metric"]].needs_positive and row["positive"] is not None]
    return notes + list(dict.fromkeys(f"The positive class of {row['dataset']} is {row['positive']}." for row in sided))


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~!])", r"\\\1", " ".join(text.splitlines()))


def latex_table(rows: Sequence[SummaryRow], *, complete: bool) -> str:
    """The summary and its notes as a LaTeX tabular, which needs booktabs."""

    def line(cells: Sequence[str]) -> str:
        escaped = list(map(as_latex, cells))
        return " & ".join(escaped[:3] + [cell.replace("-", "$-$") for cell in escaped[3:]]) + r" \\"

    notes = [rf"\multicolumn{{7}}{{l}}{{{as_latex(text)}}} \\" for text in summary_notes(rows, complete=complete)]
    body = [line(HEADER), r"\midrule", *map(line, summary_cells(rows)), r"\bottomrule"]
    body += [r"\addlinespace", *notes] if notes else []
    return "\n".join(
        [r"% Needs \usepackage{booktabs}", r"\begin{tabular}{lllrrrr}", r"\toprule", *body, r"\end{tabular}", ""]
    )


def markdown_table(rows: Sequence[SummaryRow], *, complete: bool) -> str:
    """The summary as a Markdown table, followed by its notes."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(map(_markdown, cells)) + " |"

    lines = [line(HEADER), "|---|---|---|--:|--:|--:|--:|", *map(line, summary_cells(rows))]
    return "\n".join([*lines, *(f"\n{_markdown(text)}" for text in summary_notes(rows, complete=complete)), ""])
