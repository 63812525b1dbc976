"""A table for a paper, as LaTeX or as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from doubleloop.rendering.latex import as_latex


@dataclass(frozen=True)
class PaperTable:
    """A table of text with notes below it. The first `labels` columns hold words, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    notes: Sequence[str]

    def latex(self) -> str:
        """The table as a LaTeX tabular, which needs booktabs."""
        width = len(self.header)
        alignment = "l" * self.labels + "r" * (width - self.labels)
        lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
        lines += [self._latex_line(self.header), r"\midrule", *map(self._latex_line, self.rows), r"\bottomrule"]
        if self.notes:
            lines.append(r"\addlinespace")
            lines += [rf"\multicolumn{{{width}}}{{l}}{{{as_latex(text)}}} \\" for text in self.notes]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def _latex_line(self, cells: Sequence[str]) -> str:
        words = [as_latex(cell) for cell in cells[: self.labels]]
        figures = [as_latex(cell).replace("-", "$-$") for cell in cells[self.labels :]]
        return " & ".join(words + figures) + r" \\"

    def markdown(self) -> str:
        """The table in Markdown, followed by its notes."""
        alignment = "|" + "---|" * self.labels + "--:|" * (len(self.header) - self.labels)
        lines = [_markdown_line(self.header), alignment, *map(_markdown_line, self.rows)]
        return "\n".join([*lines, *(f"\n{_as_markdown(text)}" for text in self.notes), ""])


def _markdown_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_as_markdown, cells)) + " |"


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~!])", r"\\\1", " ".join(text.splitlines()))
