"""Tables that mislead, over HTTP: the experiment names the cause, and the remedy gives the right figure."""

import io
import json

import pandas as pd
import pytest

from support.api import ok, warnings_of
from support.needs import libraries, reference

BY_FOLD = {"kind": "predefined", "column": "fold"}
# The roles, the outer splits, the warning's code, and the figure of the same data without the trouble.
CASES = {
    "other-endpoint": ({"target": "OS", "time": "OS.time"}, BY_FOLD, "other_outcome", 0.705),
    "cnsr": ({"target": "CNSR", "time": "AVAL"}, BY_FOLD, "event_coding", 0.745),
    "start-stop": ({"target": "event", "time": "tstop", "origin": "id"}, BY_FOLD, "follow_up_intervals", 0.720),
    "censored-dropped": (
        {"target": "vital_status", "time": "days_to_death", "positive": "Dead"},
        BY_FOLD,
        "times_missing_by_outcome",
        0.713,
    ),
    "calendar-time": ({"target": "died", "time": "last_contact"}, BY_FOLD, "calendar_time", 0.730),
    "dates-as-numbers": ({"target": "ill"}, {"kind": "time_series", "column": "DTVISITA", "folds": 3}, None, 0.715),
    "placeholder-dates": (
        {"target": "ill"},
        {"kind": "time_series", "column": "visit", "folds": 3},
        "placeholder_dates",
        0.777,
    ),
    "origin-units": ({"target": "ill", "origin": "site"}, {"kind": "leave_one_origin_out"}, "mixed_units", 0.834),
    "split-records": ({"target": "ill", "origin": "record_id"}, BY_FOLD, "split_records", 0.790),
    "negative-codes": ({"target": "ill"}, BY_FOLD, "missing_codes", 0.932),
}


def form_of(fields):
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_remedy_gives_the_right_figure(embedded, case):
    roles, outer, code, right = CASES[case]
    content = reference(f"pitfalls/{case}.csv").read_bytes()
    spec = {"outer": outer, "methods": [{"estimator": "logistic_regression"}], "metrics": ["roc_auc"]}
    if "time" in roles:
        libraries("scikit-survival")
        spec = {"outer": outer, "methods": [{"estimator": "cox"}]}
    remedy = {}
    if code:
        by_upload = embedded.validate(datasets=[embedded.upload(content, **roles)["id"]], **spec)
        by_entry = embedded.validate(datasets=[{"dataset": embedded.upload(content)["id"], **roles}], **spec)
        (remedy,) = (each["remedy"] for each in by_upload["warnings"] if each["code"] == code)
        assert [code] == [each["code"] for each in by_entry["warnings"] if each["code"] == code]
    experiment = embedded.run(datasets=[embedded.upload(content, **form_of(roles | remedy))["id"]], **spec)
    assert experiment.items("summary")[0]["mean"] == pytest.approx(right, abs=0.001)
    harmless = {"lines_skipped", "columns_left_out", "constant_columns", "negative_codes"}
    assert warnings_of(experiment.info).keys() <= harmless


def test_one_remedy_clears_a_code_from_every_column(embedded):
    frame = pd.read_csv(io.BytesIO(reference("survival/gbsg.csv").read_bytes()))
    features = list(frame.columns[2:])
    for place, name in enumerate(features):
        frame[name] = frame[name].astype(object).mask(frame.index // 20 == place, -999)
    roles = {"target": "event", "time": "years"}
    (warning,) = embedded.upload(frame, **roles)["warnings"]
    dataset = embedded.upload(frame, **form_of(roles | warning["remedy"]))
    assert [column["name"] for column in dataset["columns"] if column["missing"] == 20] == features
    assert dataset["warnings"] == []


def test_a_survival_dataset_shows_its_events(embedded):
    frame = pd.DataFrame({"x": [0.5, 1.5, 0.2, 2.5, 1.1], "status": [1, 2, 2, 2, 1], "days": [9, 3, 5, 2, None]})
    dataset = embedded.upload(frame, target="status", time="days")
    expected = {"event": "2", "events": 3, "censored_values": ["1"], "censored": 1}
    assert ok(embedded.get(f"/v1/datasets/{dataset['id']}"))["survival"] == expected
    preview = embedded.try_upload(frame, route="/upload/preview", target="status", time="days").text
    for page in (preview, embedded.get(f"/datasets/{dataset['id']}").text):
        assert "<b>2</b> marks the event: 3 events, and 1 censored" in page
    assert "<b>1</b> is the event" in preview
    assert "<b>2</b> is the event" in preview
