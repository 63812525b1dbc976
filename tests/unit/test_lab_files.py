"""Files as labs really save them: titles, further headers, encodings, and what is no table at all."""

import bz2
import io
import lzma
import zipfile

import pandas as pd
import pytest
from odf import table
from odf.opendocument import OpenDocumentSpreadsheet
from odf.text import P

from doubleloop.data.readers import bulk
from doubleloop.errors import Invalid
from support.data import blobs
from support.reading import Read, csv_of, excel_of

FRAME = blobs(rows=40, columns=3).assign(y=lambda frame: frame.y.map({0: "a", 1: "b"}))
HEADER, BODY = csv_of(FRAME).split("\n", 1)
HALF = "".join(BODY.splitlines(keepends=True)[:20])
REST = BODY.removeprefix(HALF)
QUESTIONS = 'How far?,How long?,How much?,Which group?\n"{""Id"":1}",q2,q3,q4\n'


@pytest.mark.parametrize("target", [None, "y"])
@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n{QUESTIONS}mm,s,kg,\n{BODY}",
        f"{HEADER}\n1,2,3,4\n{BODY}",
        f"{HEADER}\n{HALF}{HEADER}\n{REST}",
        f"{HEADER}\n{HALF},,,\n\ufeff{HEADER.upper()}\n{REST}",
        f"{HEADER}\n{QUESTIONS}{HALF}{HEADER}\n{QUESTIONS}{REST}",
        f"Study 4,,,\nPI:,Dr Lee,Date:,2024-03-01\n{HEADER}\n{BODY}",
        f"Lab,Smith,Project,Alpha\n,,,\n{HEADER}\n{BODY}",
        f"Outcome:,y,Site:,Oslo\n{HEADER}\n{BODY}",
        f"Blood,,Urine,Outcome\n{HEADER}\n{BODY}",
        f"Blood,Blood,Blood,y\n{HEADER}\nmm,s,kg,\n{BODY}",
        f"x0,Blood,,y\n,x1,x2,\n{BODY}",
    ],
    ids=range(11),
)
def test_lines_that_are_no_samples(content, as_workbook, target):
    if as_workbook:
        content = excel_of(pd.read_csv(io.StringIO(content), header=None, dtype=str), header=False, index=False)
    read = Read(content, target)
    assert read.columns == FRAME.to_dict("list")
    assert read.warnings.keys() & {"lines_skipped", "header_guessed"}


def test_further_headers_above_words_alone():
    assert len(Read("p,q,y\nColour?,Size?,Ill?\n" + "red,big,a\nblue,small,b\n" * 10, "y").columns["y"]) == 20


def test_names_that_repeat_under_headings_get_their_heading():
    content = "id,BP,,HR,\n,pre,post,pre,post\n" + "".join(f"s{n},{n}.5,2,3,4\n" for n in range(9))
    assert list(Read(content).columns) == ["id", "BP pre", "BP post", "HR pre", "HR post"]


def test_parts_with_their_columns_in_another_order_are_refused():
    with pytest.raises(Invalid, match="line 22, with its names in another order"):
        Read(f"{HEADER}\n{HALF}x1,x0,x2,y\n{REST}", "y")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_warnings_give_the_line_that_the_user_sees(end):
    content = f"Title\n\n{HEADER}\nmm,s,kg,\n{HALF}\n# a note\n,,,\noops,1,2,a\n{REST}"
    assert content.splitlines()[27].startswith("oops")
    assert "row 20 (line 28 of the file)" in Read(content.replace("\n", end), "y").warnings["stray_text"]
    workbook = excel_of(FRAME.astype(object).assign(x1=[*FRAME.x1[:-1], "oops"]), index=False, startrow=3)
    assert "row 39 (line 44 of the file)" in Read(workbook, "y").warnings["stray_text"]


@pytest.mark.parametrize("wide", [0, 10**9])
def test_the_quick_reader_counts_lines_alike(wide, monkeypatch):
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0)
    monkeypatch.setattr(bulk, "WIDE_COLUMNS", wide)
    for gap, line in (("", 42), ("\n", 43)):
        read = Read(f"{HEADER}\n{HALF}{gap}{REST}1.5,inf,2,a\n\n\n", "y")
        assert f"row 40 (line {line} of the file)" in read.warnings["infinite_values"]


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "<xml/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\x00\x81", "a PNG"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF", "a JPEG"),
        (zipped("[Content_Types].xml", "word/document.xml"), "a Word document"),
        (lzma.compress(b"X\n\x00\x00\x00\x03"), "write.csv"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_table_is_named(content, kind):
    with pytest.raises(Invalid, match=kind):
        Read(content)


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_more_compressions(pack):
    packed = pack(csv_of(FRAME).encode())
    assert Read(packed).columns == FRAME.to_dict("list")
    with pytest.raises(Invalid, match="damaged"):
        Read(packed[:-20])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("words", [["bénin", "malin"], ["µg/l", "±°"], ["ÉÈ", "5 €?"]])
def test_text_is_decoded(encoding, words):
    read = Read(("x,y\n" + f"1.5,{words[0]}\n2.5,{words[1]}\n" * 20).encode(encoding), "y")
    assert read.columns["y"][:2] == words
    assert (words[0] in read.warnings.get("encoding_guessed", "")) == (encoding == "cp1252")


def test_text_in_another_encoding_is_never_garbled_silently():
    russian = ("x,y\n" + "1.5,здоров\n2.5,болен\n" * 20).encode("cp1251")
    assert "здоров".encode("cp1251").decode("cp1252") in Read(russian, "y").warnings["encoding_guessed"]
    assert Read(russian, "y", encoding="cp1251").columns["y"][0] == "здоров"
    with pytest.raises(Invalid, match=r"mix UTF-8.*encoding"):
        Read(("x,y\n" + "1.5,bénin\n2.5,malin\n" * 20).encode() + b"3.5,b\xe9nin\n")


def test_merged_cells_in_opendocument():
    def cell(text, **spans):
        (made := table.TableCell(valuetype="string", **spans)).addElement(P(text=text))
        return made

    book, sheet = OpenDocumentSpreadsheet(), table.Table(name="Data")
    sheet.addElement(table.TableRow(numberrowsrepeated=2))
    for cells in (
        [cell("x"), cell("g")],
        [cell("1"), cell("a", numberrowsspanned=2)],
        [cell("2"), table.CoveredTableCell()],
        [cell("3"), table.TableCell()],
    ):
        sheet.addElement(row := table.TableRow())
        for each in (table.TableCell(numbercolumnsrepeated=2), *cells):
            row.addElement(each)
    book.spreadsheet.addElement(sheet)
    book.write(file := io.BytesIO())
    assert Read(file.getvalue()).columns["g"] == ["a", "a", None]


def test_what_arff_quotes_or_declares_is_a_value():
    content = "@relation r\n@attribute vote {y, '?', NA}\n@attribute x real\n@data\n'?',1\n?,3\nNA,2\n{0 '?', 1 ?}\n"
    assert Read(content).columns == {"vote": ["?", None, "NA", "?"], "x": [1, 3, 2, None]}


def test_a_workbook_with_only_a_header():
    with pytest.raises(Invalid, match="no data rows"):
        Read(excel_of(FRAME[:0], index=False), "y")


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("PI:,Dr Lee,Date:,2024-03-01\n400,410,420,class", ["400", "410", "420", "class"]),
        ("OD,OD,Mass,Group\n450nm,600nm,mg,label", ["OD", "OD.1", "Mass", "Group"]),
        ("Glucose,,Mass,Group\nmg/dl,kg,mg,text", ["Glucose", "col2", "Mass", "Group"]),
        ("2024-01-01,2024-02-01,2024-03-01,group", ["2024-01-01", "2024-02-01", "2024-03-01", "group"]),
    ],
)
def test_unusual_names(top, names):
    assert Read(f"{top}\n{BODY}").columns == dict(zip(names, FRAME.to_dict("list").values(), strict=True))


def test_the_header_again_among_words_or_with_units():
    assert Read("colour,size,y\nred,S,a\nblue,M,b\nred,M,a\nblue,S,b\n" * 2, "y").columns["y"] == list("abab") * 2
    assert Read(f"{HEADER}\n{HALF}x0 (mg),x1 (kg),x2 [s],y\n{REST}", "y").columns == FRAME.to_dict("list")
