"""A document as a Word file, with real tables, and figures of 300 dpi."""

import io
import re
from collections.abc import Sequence

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.table import _Cell
from docx.text.paragraph import Paragraph

from doubleloop.errors import Invalid
from doubleloop.rendering.document import FOR_AUTHOR, Block, Details, Document, Grid, Picture, Text
from doubleloop.rendering.figures import Look

_FONT = "Calibri"
_TEXT_WIDTH = Mm(166)
_FIGURE_WIDTH = Mm(160)
_FIGURE_HEIGHT = Mm(190)
# Plots are drawn for a screen, and are a little large for a page.
_FIGURE_SCALE = 0.85
# In a table: the width of an average character, and of a cell's two margins.
_CHARACTER = Mm(1.5)
_PADDING = Mm(4.5)
_LONGEST_WORD = 30
_DPI = 300
# A table with more rows may break across pages.
_MOST_ROWS_KEPT_TOGETHER = 30
# By name: the size in points, and the space below.
_STYLES = {"Table text": (9, 1), "Note": (9, 8), "Reference": (10, 2), "Equation": (11, 10)}
_BY_TONE = {"quiet": "Note", "reference": "Reference", "equation": "Equation"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_word_file(document: Document) -> bytes:
    """The .docx file."""
    word = docx.Document()
    _lay_out(word)
    word.core_properties.title = _as_xml_text(document.title)[:255]
    word.core_properties.author = word.core_properties.comments = ""
    word.add_heading(_as_xml_text(document.title), 0)
    for chapter in document.chapters:
        word.add_heading(_as_xml_text(chapter.title), chapter.level)
        _add_blocks(word, chapter.blocks)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def _lay_out(word: WordFile) -> None:
    """A4 pages with their numbers, and black text in one font."""
    page = word.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(22)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    word.styles["Normal"].font.name = _FONT
    word.styles["Normal"].paragraph_format.space_after = Pt(8)
    for name, size in {"Title": 20, "Heading 1": 14, "Heading 2": 11.5, "Caption": 10}.items():
        word.styles[name].font.size = Pt(size)
        word.styles[name].font.color.rgb = RGBColor(0, 0, 0)
    word.styles["Caption"].paragraph_format.space_after = Pt(4)
    for name, (size, space) in _STYLES.items():
        style = word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style = word.styles["Normal"]
        style.font.size = Pt(size)
        style.paragraph_format.space_after = Pt(space)
        style.paragraph_format.line_spacing = 1
    word.styles["Table text"].paragraph_format.space_before = Pt(1)
    word.styles["Note"].paragraph_format.space_before = Pt(3)
    word.styles["Equation"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER


def _add_blocks(word: WordFile, blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, Text):
            _add_text(word, block)
        elif isinstance(block, Grid):
            _add_table(word, block)
        elif isinstance(block, Details):
            _add_blocks(word, block.blocks)
        else:
            _add_figure(word, block)


def _add_text(word: WordFile, text: Text) -> None:
    paragraph = word.add_paragraph(style=_BY_TONE.get(text.tone))
    if text.subject:
        _write(paragraph, f"{text.subject}: ", is_bold=True)
    _write(paragraph, text.text, is_bold=text.tone == "error")


def _write(paragraph: Paragraph, text: str, *, is_bold: bool = False) -> None:
    run = paragraph.add_run(_as_xml_text(text))
    run.bold = is_bold or None
    if text.startswith(FOR_AUTHOR):
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW


def _as_xml_text(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _add_table(word: WordFile, grid: Grid) -> None:
    """A table as journals set it: a rule above and below its header, and one at its end."""
    word.add_paragraph(_as_xml_text(grid.caption), "Caption").paragraph_format.keep_with_next = True
    lines = [grid.header, *grid.rows]
    table = word.add_table(len(lines), len(grid.header))
    table.autofit = False
    widths = _column_widths(grid)
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    # By its id, as looking a style up by name for each cell would take most of the time.
    style = word.styles["Table text"].style_id
    for number, (row, texts) in enumerate(zip(table.rows, lines, strict=True)):
        is_header = number == 0
        properties = row._tr.get_or_add_trPr()
        properties.append(OxmlElement("w:cantSplit"))
        if is_header:
            properties.append(OxmlElement("w:tblHeader"))
        for index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = widths[index]
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style
            paragraph.paragraph_format.keep_with_next = is_header or len(lines) <= _MOST_ROWS_KEPT_TOGETHER
            if index >= grid.labels:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            _write(paragraph, _with_whole_brackets(text), is_bold=is_header)
            if is_header or number == len(grid.rows):
                _rule(cell, ("top", "bottom") if is_header else ("bottom",))
    word.add_paragraph(_as_xml_text(" ".join(grid.notes)), "Note")


def _column_widths(grid: Grid) -> list[Emu]:
    """As a browser lays a table out: each column gets its longest word, and what is left goes to those that wrap."""
    least = []
    wanted = []
    for title, *cells in zip(grid.header, *grid.rows, strict=True):
        words = [word for text in (title, *map(_with_whole_brackets, cells)) for word in text.split(" ")]
        least.append(_PADDING + _CHARACTER * min(max(map(len, words)), _LONGEST_WORD))
        wanted.append(max(least[-1], _PADDING + _CHARACTER * max(map(len, [*cells, title[::2]]))))
    share = (_TEXT_WIDTH - sum(least)) / max(sum(wanted) - sum(least), 1)
    widths = [low + min(max(share, 0), 1) * (high - low) for low, high in zip(least, wanted, strict=True)]
    return [Emu(int(width * _TEXT_WIDTH / sum(widths))) for width in widths]


def _with_whole_brackets(text: str) -> str:
    """The text with no break within a bracket of figures, such as an interval."""
    return re.sub(r"\([-\d][^)]*\)", lambda bracket: bracket[0].replace(" ", "\u00a0"), text)


def _rule(cell: _Cell, sides: Sequence[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    cell._tc.get_or_add_tcPr().append(borders)


def _add_figure(word: WordFile, picture: Picture) -> None:
    try:
        image = picture.image("png", Look(dpi=_DPI))
    except Invalid:  # It is so large that it has more than 300 dpi anyway, once it is shrunk to the page.
        image = picture.image("png", Look())
    paragraph = word.add_paragraph()
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    shape = paragraph.add_run().add_picture(io.BytesIO(image))
    shrinking = min(_FIGURE_SCALE, _FIGURE_WIDTH / shape.width, _FIGURE_HEIGHT / shape.height)
    shape.width = Emu(int(shape.width * shrinking))
    shape.height = Emu(int(shape.height * shrinking))
    word.add_paragraph(_as_xml_text(picture.title), "Caption").paragraph_format.space_after = Pt(12)
