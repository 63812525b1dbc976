"""A manuscript while it is written: its chapters, its numbered tables and figures, and its references."""

from collections import Counter, defaultdict
from dataclasses import replace

from doubleloop.rendering.document import FOR_AUTHOR, Block, Chapter, Grid, Picture, Text
from doubleloop.results.manuscript.for_readers import tidied
from doubleloop.results.plain_names import in_study_nouns
from doubleloop.results.study.references import REFERENCES
from doubleloop.results.view import View

# Of tables, and of figures. Further ones go into the supplement.
MOST_IN_THE_MAIN_TEXT = 4


class Paper:
    """Text is written with "rows" and "origins", which become the study's own words."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.title = ""
        self.chapters: list[Chapter] = []
        # The tables and figures that the main text cites, and has no room for.
        self.in_supplement: list[Block] = []
        # By item of TRIPOD+AI: the chapters, tables and figures that cover it.
        self.places: dict[str, list[str]] = defaultdict(list)
        self._blocks: list[Block] = []
        self._waiting: list[Block] = []
        self._counts: Counter[str] = Counter()
        self._cited: list[str] = []
        self._reword = in_study_nouns(view)

    def heading(self, title: str, level: int = 2) -> None:
        """Begins a chapter."""
        self._blocks = []
        self.chapters.append(Chapter(f"part-{len(self.chapters)}", self._reword(title), self._blocks, level))

    def say(self, *sentences: str | None, covers: str = "", formula: str | None = None) -> None:
        """Adds a paragraph, and any formula, and the displays that it cites. `covers` lists items of TRIPOD+AI."""
        if formula:
            self._waiting.insert(0, Text(formula, tone="equation"))
        if text := " ".join(filter(None, sentences)):
            self.add(Text(self._reword(text)), covers)

    def add(self, text: Text, covers: str = "") -> None:
        """Adds a paragraph as it is."""
        self._blocks += [text, *self._waiting]
        self._waiting.clear()
        self._cover(covers, self.chapters[-1].title)

    def leave_to_author(self, what: str) -> None:
        """Adds a marked place for what only the author knows."""
        self.add(Text(self._reword(f"{FOR_AUTHOR}{what}]"), tone="open"))

    def table(self, grid: Grid, covers: str = "", *, is_minor: bool = False) -> str:
        """Numbers a table, which follows the next paragraph, and gives the label to cite it by."""
        label = self.next_label("Table", is_minor=is_minor)
        header, notes = (list(map(self._reword, texts)) for texts in (grid.header, grid.notes))
        rows = [[self._reword(row[0]), *row[1:]] for row in grid.rows]
        numbered = replace(
            grid, caption=f"{label}. {self._reword(grid.caption)}", header=header, rows=rows, notes=notes
        )
        return self._place(label, tidied(numbered), covers)

    def figure(self, picture: Picture, covers: str = "", *, is_minor: bool = False) -> str:
        """Numbers a figure, which follows the next paragraph, and gives the label to cite it by."""
        label = self.next_label("Figure", is_minor=is_minor)
        return self._place(
            label, replace(picture, title=f"{label}. {self._reword(picture.title)}", left_out=()), covers
        )

    def next_label(self, kind: str, *, is_minor: bool) -> str:
        """The next label of this kind: in the main text while that has room, and otherwise in the supplement."""
        series = f"{kind} S" if is_minor or self._counts[f"{kind} "] == MOST_IN_THE_MAIN_TEXT else f"{kind} "
        self._counts[series] += 1
        return f"{series}{self._counts[series]}"

    def cite(self, *keys: str) -> str:
        """The citation of these references, which are numbered as they first appear."""
        self._cited += [key for key in keys if key not in self._cited]
        numbers = sorted(self._cited.index(key) + 1 for key in keys)
        return f"\u00a0[{', '.join(map(str, numbers))}]" if keys else ""

    def list_references(self) -> None:
        """Ends the manuscript with what it has cited."""
        self.heading("References", 1)
        for number, key in enumerate(self._cited, 1):
            self.add(Text(f"{number}. {REFERENCES[key]}", tone="reference"))

    def _place(self, label: str, block: Block, covers: str) -> str:
        (self.in_supplement if " S" in label else self._waiting).append(block)
        self._cover(covers, label)
        return label

    def _cover(self, items: str, place: str) -> None:
        for item in items.split():
            if place not in self.places[item]:
                self.places[item].append(place)
