"""The parts of a manuscript that need no service: its wording, its tidying, and its Word file."""

import io
from dataclasses import replace

import docx
import pytest

from doubleloop.experiment.write_up import WriteUp, singular
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.steps import STEPS
from doubleloop.methods.spec import Method
from doubleloop.rendering.document import Chapter, Document, Grid, Text
from doubleloop.rendering.typeset import in_digits, in_two_decimals
from doubleloop.rendering.word import as_word_file
from doubleloop.results.manuscript.comparison import comparison_paper
from doubleloop.results.manuscript.for_readers import tidied, without_advice
from doubleloop.results.plain_names import plain
from doubleloop.results.study.learner_words import kind_of, steps_of
from doubleloop.tasks import CLASSIFICATION
from support.data import blobs
from support.views import of_risks, view_of


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The method gives no probabilities. Add calibration to it.", "The method gives no probabilities."),
        (
            "C was at the edge, 0.1, on 2 splits: add 0.01 and 0.001. It varied.",
            "C was at the edge, 0.1, on 2 splits. It varied.",
        ),
        ("These are the first 30. /characteristics has all.", "These are the first 30."),
        ('It is slow. For speed, set "shortcuts": true. Only 3 cells failed.', "It is slow. Only 3 fits failed."),
    ],
)
def test_a_reader_gets_the_cause_without_the_remedy(text, kept):
    assert without_advice(text) == kept


def test_a_table_loses_its_empty_rows_and_columns():
    grid = tidied(
        Grid("", ["", "a", "b", "c"], [["x", "1", "n/a", "n/a"], ["y", *["n/a"] * 3], ["z", "2", "3", "n/a"]])
    )
    assert (grid.header, grid.rows) == (["", "a", "b"], [["x", "1", "\u2013"], ["z", "2", "3"]])


def test_numbers_keep_the_digits_that_they_need():
    assert in_two_decimals(0.9999, 0.85, 1.16) == "1.00 (0.85 to 1.16)"
    assert in_two_decimals(0.997, 0.9, 1) == "0.997 (0.900 to 1.000)"
    assert in_two_decimals(0.00012, 0.0001, 0.00015) == "0.000120 (0.000100 to 0.000150)"
    assert [in_digits(value) for value in (-0.0, 1.23456789e-7, 123456.7)] == ["0", "0.00000012346", "123460"]


def test_the_studys_words_replace_the_services_and_leave_the_users_alone():
    frame = blobs().rename(columns={"x0": "time"})
    view = view_of(frame, {"a": of_risks(frame.y)}, target="y", name="first row")
    view.source.write_up_as(WriteUp(words={"rows": "eyes", "origins": "studies", "names": {"time": "Hours"}}))
    reword = plain(view)
    assert reword("Rows of an origin, one at a time, in first row") == "Eyes of a study, one at a time, in first row"
    assert [reword(text) for text in ("time", "time = 3", "In 'time'.")] == ["Hours", "Hours = 3", "In 'Hours'."]
    assert list(map(singular, ["biopsies", "pregnant women", "batches"])) == ["biopsy", "pregnant woman", "batch"]


def test_every_built_in_learner_has_words_for_a_paper():
    for name in ESTIMATORS:
        assert "_" not in kind_of(Method(estimator=name), CLASSIFICATION)
        assert kind_of(Method(estimator=name), CLASSIFICATION) != f"a {name} model"
    assert not any("passed through" in words for words in steps_of(Method(estimator="lda", preprocess=list(STEPS))))


def test_a_manuscript_names_a_cohort_that_was_held_out():
    frame = blobs().assign(cohort=["Oslo"] * 60 + ["Turku"] * 30)
    outer = {"kind": "predefined", "column": "cohort", "test": ["Turku"]}
    view = view_of(frame, {"a": of_risks(frame.x0.rank(pct=True))}, target="y", exclude=["cohort"], outer=outer)
    chapters = comparison_paper(replace(view, for_paper=True), None).chapters
    (validation,) = (chapter for chapter in chapters if chapter.title == "Validation")
    assert "holding out the observations whose cohort was 'Turku'" in validation.blocks[0].text


def test_a_users_text_stays_text_in_word():
    text = "</w:t> & \x07 =1+1"
    document = Document(text, [Chapter("a", text, [Text(text), Grid(text, [text], [[text]])])])
    word = docx.Document(io.BytesIO(as_word_file(document)))
    written = {paragraph.text for paragraph in word.paragraphs} | {word.tables[0].cell(1, 0).text}
    assert written == {"", text.replace("\x07", " ")}
