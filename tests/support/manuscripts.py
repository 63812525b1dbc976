"""A manuscript in Word, as its reader has it."""

import io
import math
import re

import docx


class Manuscript:
    def __init__(self, content):
        self.file = docx.Document(io.BytesIO(content))
        self.paragraphs = [(each.style.name, each.text) for each in self.file.paragraphs if each.text]
        self.captions = [text for style, text in self.paragraphs if style == "Caption"]
        self.prose = " ".join(text for style, text in self.paragraphs if style in ("Normal", "Equation"))
        self.headings = [text for style, text in self.paragraphs if style.startswith("Heading")]
        self.tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in self.file.tables]
        cells = (cell for table in self.tables for row in table for cell in row)
        self.text = " ".join([*(text for _, text in self.paragraphs), *cells]).replace("\u00a0", " ")

    def table(self, caption):
        """The rows of the first table with these words in its caption."""
        captions = [each for each in self.captions if each.startswith("Table")]
        return next(table for each, table in zip(captions, self.tables, strict=True) if caption in each)

    def score(self, patient):
        """What a reader with a calculator gets. `patient` holds values by their printed names, with None if missing."""
        header, *lines = self.table("The final model")
        patient = {"Intercept": 1, **patient}
        score = 0
        for line in lines:
            name, _, category = line[0].removesuffix(" (reference)").partition(": ")
            value = patient[name]
            if category:
                score += float(line[1]) * (category.startswith("missing") if value is None else value == category)
            else:
                score += float(line[1]) * (float(line[header.index("Value if missing")]) if value is None else value)
        return score

    def risk(self, patient):
        assert "= 1 / (1 + exp(-score))" in self.prose
        return 1 / (1 + math.exp(-self.score(patient)))

    def assert_fit_for_a_journal(self):
        """Its displays are few, numbered and cited, as its references are; and it is in plain words."""
        assert len(self.prose.split()) <= 1400
        for kind in ("Table", "Figure"):
            labels = [each.partition(".")[0] for each in self.captions if each.startswith(kind)]
            assert labels == [f"{kind} {number + 1}" for number in range(len(labels))]
            assert len(labels) <= 4
            assert all(label in self.prose for label in labels)
        cited = [int(number) for numbers in re.findall(r"\[([\d, ]+)\]", self.prose) for number in numbers.split(",")]
        references = [text for style, text in self.paragraphs if style == "Reference"]
        assert list(dict.fromkeys(cited)) == list(range(1, len(references) + 1))
        self.assert_in_plain_words()

    def assert_in_plain_words(self):
        odd = (
            r"\b[a-z]+_[a-z_]+\b|n/a|\bcells?\b|\brows?\b|\borigins?\b| /[a-z]|[a-z](?:Classifier|Regress)|\bnan\b|None"
        )
        assert re.findall(odd, self.text) == []
