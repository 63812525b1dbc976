import csv
import gzip
import io
import random
import zipfile

import pytest

from doubleloop.data.readers import bulk
from doubleloop.errors import Invalid, TooLarge
from support.reading import Read

WORDS = ["red", "grün", "pale blue", "a,b", "x;y", 'say "hi"', "l'été", "5 €?"]


def random_table(rng):
    rows, columns = rng.randint(25, 60), {}
    for index in range(rng.randint(2, 6)):
        kind = rng.choice(["decimal", "whole", "word"]) if index else "decimal"
        words = rng.sample(WORDS, 3)
        draw = {
            "decimal": lambda: round(rng.gauss(0, 1) * 10 ** rng.randint(0, 6), rng.choice([1, 2, 4])),
            "whole": lambda: float(rng.randint(-50, 30_000)),
            "word": lambda words=words: rng.choice(words),
        }[kind]
        columns[rng.choice(["größe ", "x", "dose, mg "]) + str(index)] = [
            None if row and rng.random() < 0.1 else draw() for row in range(rows)
        ]
    return columns | {"y": [rng.choice(["yes", "no"]) for _ in range(rows)]}


def write_in_a_random_dialect(columns, rng):
    delimiter, decimal, header = rng.choice(",;\t| "), rng.choice(".,"), rng.random() < 0.75
    grouped, missing = rng.random() < 0.3, rng.choice(["?", "NA"] + [""] * (delimiter != " "))

    def spell(value):
        if not isinstance(value, float):
            return missing if value is None else value
        text = format(int(value) if value.is_integer() else value, "," if grouped else "")
        return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text

    rows = [[spell(value) for value in row] for row in zip(*columns.values(), strict=True)]
    names = [f" {name} " for name in columns] if delimiter != " " and rng.random() < 0.2 else list(columns)
    if header and rng.random() < 0.3:
        rows = [[str(number), *row] for number, row in enumerate(rows)]
        names = [""] * (delimiter != " " and rng.random() < 0.5) + names
    elif delimiter != " " and rng.random() < 0.2:
        names, *rows = (["", *row, "", ""] for row in [names, *rows])
    for _ in range(rng.choice([0, 0, 3])):
        rows.insert(rng.randint(1, len(rows)), rng.choice([[], [""] * len(rows[0]) * (delimiter != " ")]))
    text, end = io.StringIO(), rng.choice(["\n", "\r\n", "\r"])
    text.write(rng.choice(["", "", f"Results{end}{end}"]) * header)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows([names] * header + rows)
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    if (packing := rng.randrange(5)) == 0:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("README.txt", "About the data")
            archive.writestr("folder/table.txt", content)
        content = packed.getvalue()
    return gzip.compress(content) if packing == 1 else content, header


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300))
def test_any_dialect_gives_the_same_table(seed, monkeypatch):
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0 if seed % 2 else 10**9)
    monkeypatch.setattr(bulk, "WIDE_COLUMNS", 0 if seed % 4 == 1 else 10**9)
    rng = random.Random(seed)
    columns = random_table(rng)
    content, header = write_in_a_random_dialect(columns, rng)
    found = Read(content).columns
    assert list(found) == (list(columns) if header else [f"col{n + 1}" for n in range(len(columns))])
    assert list(found.values()) == list(columns.values())


@pytest.mark.parametrize("wide", [0, 10**9])
@pytest.mark.parametrize(
    "line",
    [
        "",
        '1.25,NA,3,-inf,"a\nb"',
        "1.5, 2,3,4,a",
        "1.5,oops,3,4,a",
        ",,,,",
        "?,?,?,?,",
        f"1.5,{2**53 + 1},3,4,a",
        "# a note",
    ],
)
def test_the_quick_ways_read_what_the_careful_one_does(line, wide, monkeypatch):
    body = [f"{n}.25,{n % 5},{n % 3},{n}e-3,{'ab'[n % 2]}" for n in range(70)]
    content = "\r\n".join(["p,q,r,s,y", *body, line, *body])
    careful = Read(content, "y")
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0)
    monkeypatch.setattr(bulk, "WIDE_COLUMNS", wide)
    quick = Read(content, "y")
    assert (quick.columns, quick.types, quick.warnings) == (careful.columns, careful.types, careful.warnings)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("x,s,n\nb,s,y\nx,y,n\nb,s,n\nx,y,y\n", ["col1", "col2", "col3"]),
        ("cap,skin\nb,s\nx,y\nb,s\nx,y\n", ["cap", "skin"]),
        ("kind,400,402,404\na,.3,.1,.2\nb,.2,.5,.1\na,.2,.1,.3\n", ["kind", "400", "402", "404"]),
        ("0,1,2\n5.1,3.5,0\n4.9,3.0,1\n", ["0", "1", "2"]),
        ("a,a,a.1, b \n1,2,3,4\n", ["a", "a.2", "a.1", "b"]),
        ("Study 4,,\nSaved in May,,\n,,\na,b,c\n1,2,3\n4,5,6\n", ["a", "b", "c"]),
        ("# made by a script, v2\na,b,c\n1,2,3\n4,5,6\n", ["a", "b", "c"]),
        ("sep=;\na;b\n1,5;2\n2,5;3\n", ["a", "b"]),
        ('a, b\n1, "x, y"\n2, z\n', ["a", "b"]),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"]),
        ("# a b y\n1.5 2 0\n2.5 1 1\n3.5 7 0\n", ["a", "b", "y"]),
        ("# run 4\n# a,b,y\n1.5,2,0\n2.5,1,1\n3.5,7,0\n", ["# a", "b", "y"]),
        ("#,b,y\n1,2,0\n2,1,1\n3,7,0\n", ["#", "b", "y"]),
        ("# saved by hand, in May\n1.5 2 0\n2.5 1 1\n3.5 7 0\n", ["col1", "col2", "col3"]),
    ],
)
def test_headers(content, names):
    assert list(Read(content).columns) == names


@pytest.mark.parametrize(
    ("content", "option", "settled", "first_column"),
    [
        ("a;b\n1,234;x\n5,678;y\n", {"decimal": ","}, "decimal", [1.234, 5.678]),
        ("a;b\n1.234;x\n56;y\n", {"decimal": ","}, "decimal", [1234, 56]),
        ('a,b\n"1,234",x\n56,y\n', {"decimal": "."}, "decimal", [1234, 56]),
        ("1,7,oops,2\n" + "2,3,4,1\n" * 5, {"header": False}, "header", [1, 2, 2, 2, 2, 2]),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(content, option, settled, first_column):
    with pytest.raises(Invalid) as refusal:
        Read(content)
    assert refusal.value.faults[0].path == (settled,)
    assert next(iter(Read(content, **option).columns.values())) == first_column


@pytest.mark.parametrize("full_rows", [1, 9])
def test_short_lines_are_filled_only_on_request(full_rows):
    content = "y,a,b,c\n" + "p,1,2,3\n" * full_rows + "q,4,5\n" * 4 + "p,6\n"
    with pytest.raises(Invalid, match="pad_rows"):
        Read(content, "y")
    with pytest.raises(Invalid, match="more cells than the header"):
        Read(content + "p,1,2,5,3\n", "y", pad_rows=True)
    found = Read(content, "y", pad_rows=True).columns
    assert (found["b"][-2:], found["c"]) == ([5, None], [3] * full_rows + [None] * 5)


def test_a_commented_header_is_trusted_where_it_names_the_target():
    assert list(Read("# y,a\n0,1.5\n1,2.5\n", "y").columns) == ["y", "a"]
    short = Read("# y a b\n0 1.5\n1 2.5 3\n1 4.5 6\n", "y", pad_rows=True)
    assert (short.columns["y"], "header_guessed" in short.warnings) == ([0, 1, 1], False)
    assert "header_guessed" in Read("# Made by hand\n1.5 2 0\n2.5 1 1\n").warnings


def test_a_stray_word_does_not_change_a_type():
    read = Read("x,y\n" + "".join(f"{n}.5,{n % 3}\n" for n in range(9)) + "oops,other\n", target="y")
    assert (read.types, read.columns["x"][-1]) == ({"x": "numeric", "y": "categorical"}, None)
    assert "'oops' in row 9" in read.warnings["stray_text"]


def test_overrides():
    content = "zip,chol,country\n01,0,NA\n02,-200.0,DE\n01,190,NA\n"
    read = Read(content, types={"zip": "categorical"}, missing={"chol": [0, -200]}, not_missing=["NA"])
    assert read.columns == {"zip": ["01", "02", "01"], "chol": [None, None, 190], "country": ["NA", "DE", "NA"]}
    assert list(Read(",a\n1,2\n2,3\n", row_names=False).columns) == ["col1", "a"]
    assert Read("junk,junk\na,b\n1,2\n", skip_rows=1).columns == {"a": [1], "b": [2]}


def test_samples_in_columns():
    read = Read("gene,s1,s2,s3\ng1,1,2,3\ng2,4,5,\nclass,a,b,a\n", transpose=True)
    assert read.columns == {"gene": ["s1", "s2", "s3"], "g1": [1, 2, 3], "g2": [4, 5, None], "class": ["a", "b", "a"]}


def test_text_dates_and_identifiers_are_no_features():
    rows = [f"{n + 7},{n * 7 % 13},note {n},2024-01-{n % 28 + 1:02},{10**17 + n},{n % 2}\n" for n in range(30)]
    read = Read("Patient ID,age,note,seen,barcode,y\n" + "".join(rows))
    assert read.features == ["age", "y"]
    assert (read.types["seen"], len(set(read.columns["barcode"]))) == ("date", 30)
    assert all(name in read.warnings["columns_left_out"] for name in ("Patient ID", "note", "seen", "barcode"))


def test_a_quote_that_is_never_closed_swallows_no_rows_silently():
    with pytest.raises(Invalid, match="never closed"):
        Read('a,b\n1,x\n2,"y\n3,x\n4,y\n')


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"0" * (10**7 + 1)),
        "a,b\n" + "1,2\n" * 100_001,
        "1," * 10_001,
        f"a,b\n1,{'x' * 1001}\n2,y\n",
        "1 99999:1\n",
    ],
    ids=["unpacked", "rows", "columns", "cell", "sparse"],
)
def test_limits(content):
    with pytest.raises(TooLarge, match="limit"):
        Read(content)


def test_rows_of_units_and_totals_are_not_samples():
    read = Read("site,x,z\n,mm,kg\n" + "caf\u00e9,1,2\ncafe\u0301,2,3\nCaf\u00e9,3,4\n" * 2 + "Total,12,18\n")
    assert (read.columns["x"], len(set(read.columns["site"]))) == ([1, 2, 3] * 2, 2)
    assert all(words in read.warnings["lines_skipped"] for words in ("'mm'", "'Total'"))
    assert "'site'" in read.warnings["similar_categories"]


BODY = "".join(f"s{n},{n * 7 % 11}.5,{n % 4},{'ab'[n % 2]}\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("id,p,q,y\n" + BODY + "Mean,5.1,1.5,\nSD (n=12),2.1,1.1,\n", 12),
        ("id,p,q,y\nfirst,ND,ND,a\n" + BODY + "Total,3.5,1,b\n", 14),
        ("Study 4, exported, May 3, 2024\nid,p,q,y\n" + BODY, 12),
        ("Sample,Blood,Blood,Outcome\nid,p,q,y\n" + BODY, 12),
    ],
    ids=["summaries", "samples that look otherwise", "a full title", "two headers"],
)
def test_the_target_tells_the_samples_from_the_rest(content, rows):
    assert len(Read(content, "y").columns["p"]) == rows


def test_doubtful_columns_are_kept_or_warned_of():
    read = Read(",copy_number,y\n" + "".join(f"{n}.25,{n**3},{n % 3}.5\n" for n in range(12)) + "12.5,5,n.d.\n", "y")
    assert (read.features, read.types["y"]) == (["col1", "copy_number", "y"], "numeric")
    for content in ("od;b\n2.486;8,48\n1.200;3,1\n", "a\tb\n845\tx\n7.122\ty\n"):
        assert "decimal_guessed" in Read(content).warnings


def with_notes(notes, delimiter="\t"):
    rows = [delimiter.join([f"{n}.5", notes.get(n, "fine"), "ab"[n % 2]]) for n in range(30)]
    return "\n".join([delimiter.join(["x", "note", "y"]), *rows, ""])


@pytest.mark.parametrize("notes", [{4: '"see chart', 20: '2" scar'}, {4: '"', 5: '"'}])
def test_two_stray_quotes_swallow_no_rows_silently(notes):
    with pytest.raises(Invalid, match="set quotes to false"):
        Read(with_notes(notes), "y")
    found = Read(with_notes(notes), "y", quotes=False).columns
    assert (len(found["y"]), found["note"][4]) == (30, notes[4])


def test_a_cell_of_several_lines_is_still_one_cell():
    assert len(Read(with_notes({4: '"first, a\nsecond"'}, ","), "y").columns["y"]) == 30
    like_a_row = {4: '"a, b\nc, d"'}
    assert len(Read(with_notes(like_a_row, ","), "y", quotes=True).columns["y"]) == 30
    assert "quotes_guessed" in Read(with_notes(like_a_row | {9: '"a\nb"'}, ","), "y").warnings


def test_a_measurement_that_is_mostly_below_detection_stays_numeric():
    read = Read("level,y\n" + "".join(f"{'ND' if n % 5 < 3 else n / 7},{n % 2}\n" for n in range(100)), "y")
    assert read.types["level"] == "numeric"
    assert "'ND'" in read.warnings["stray_text"]
    doses = Read("x,y\n" + "".join(f"{n},{'control' if n % 5 < 3 else n / 2}\n" for n in range(100)), "y")
    assert doses.columns["y"].count("control") == 60


def test_a_header_that_lacks_a_name_shifts_none_silently():
    repeating = "age,bmi,y\n" + "".join(f"{40 + n % 7},{n}.8,{n % 2},{n % 3}\n" for n in range(30))
    with pytest.raises(Invalid, match="one name fewer"):
        Read(repeating, "y")
    assert list(Read(repeating, "y", row_names=False).columns) == ["col1", "age", "bmi", "y"]
    distinct = "pay,bmi,y\n" + "".join(f"{n * 7919 % 1000},{n}.8,{n % 2},{n % 3}\n" for n in range(30))
    assert "dropped as row names" in Read(distinct, "y").warnings["header_guessed"]


def test_a_missing_code_among_words_is_found_however_it_is_spelled():
    read = Read("x,y\n1,ill\n2,well\n3,-9.0\n4,ill\n", "y", missing={"y": [-9]})
    assert read.columns["y"] == ["ill", "well", None, "ill"]


@pytest.mark.parametrize("large_bytes", [0, 10**9])
def test_guesses_about_spelling_are_stated(large_bytes, monkeypatch):
    monkeypatch.setattr(bulk, "LARGE_BYTES", large_bytes)
    read = Read(
        "x,family,y\n" + "".join(f"{n}.25,1.{n % 12 + 1},{['1', '1.0', '0', '-0.0'][n % 4]}\n" for n in range(24)),
        "y",
        "family",
    )
    assert read.warnings["merged_spellings"].startswith("In 'family'")
    assert "'y'" not in read.warnings["merged_spellings"]
    assert "decimal_guessed" in Read("x\tz\ty\n1.234\t1\ta\n2.345\t2\tb\n", "y").warnings
    assert "'1,250'" in Read("x;y\n1.36;a\n1,250;b\n2.5;a\n", "y").warnings["decimal_guessed"]


def test_an_origin_that_groups_nothing():
    read = Read("name,x,y\n" + "".join(f"S{n // 3}_{n % 3},{n}.5,{n % 2}\n" for n in range(30)), "y", "name")
    assert "origin_separator '_'" in read.warnings["lone_origins"]
