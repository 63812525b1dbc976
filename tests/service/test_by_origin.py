"""Results by origin where each origin is one patient, whose recordings the workers may combine."""

import pytest

from support.api import refusal
from support.risks import GIVEN, ends, recordings


@pytest.mark.parametrize("entry", [{}, {"aggregate": "mean"}], ids=["recordings", "aggregate"])
def test_a_patient_is_no_clinic(embedded, entry):
    dataset = embedded.upload(recordings(), target="y", origin="clinic", positive="1")["id"]
    run = embedded.run(
        datasets=[{"dataset": dataset, **entry}], methods=GIVEN, metrics=["accuracy"], outer={"folds": 3}
    )
    for path in ("comparison", "plots/differences.svg"):
        assert "independent rows" in refusal(run.get(path, scope="these_origins"))["/scope"]
    assert "one patient's recordings" in refusal(run.get("plots/forest.svg"))["/kind"]
    assert {ends(row) for row in run.items("group-scores")} == {(None, None)}
    assert {(row["estimate"], row["groups"]) for row in run.items("heterogeneity")} == {(None, 0)}
    assert [(row["group"], row["rows"]) for row in run.items("calibration")] == [(None, 60 if entry else 180)] * 2
    wards = run.items("group-scores", by="ward")
    assert {(row["ci_method"], row["rows"]) for row in wards} == {("wilson", 30) if entry else ("bootstrap", 90)}
