"""Made-up tables of each kind that misleads. The remedy must give back the clean table, which draws no warning."""

import json

import numpy as np
import pandas as pd
import pytest

from doubleloop.errors import Invalid
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec, load
from support.inspecting import Inspected
from support.needs import reference
from support.reading import excel_of

ROWS = 240
SURVIVAL = {"target": "tod", "time": "dauer"}


def cohort(seed=0):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame({"alter": random.normal(60, 10, ROWS).round(), "wert": random.normal(size=ROWS).round(3)})
    death = np.ceil(random.exponential(700 * np.exp(-0.7 * frame.wert)))
    end = random.randint(300, 1800, ROWS)
    return frame.assign(tod=(death <= end).astype(int), dauer=np.minimum(death, end).astype(int))


def patients(seed=0):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame({"gewicht": random.lognormal(4.3, 0.17, ROWS).round(1), "wert": random.normal(size=ROWS)})
    return frame.assign(krank=(frame.wert + random.normal(size=ROWS) > 0).astype(int)).round(3)


def days(seed=0):
    return pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(np.random.RandomState(seed).choice(1500, ROWS), "D"))


def assert_is_cohort(inspected, clean):
    assert inspected.problem.y.tolist() == clean[["tod", "dauer"]].to_numpy().tolist()
    assert inspected["wert"].tolist() == clean.wert.tolist()


@pytest.mark.parametrize("seed", range(15))
def test_clean_tables_draw_no_warning(seed):
    random = np.random.RandomState(seed)
    others = {
        "klinik": random.choice(list("ABCDE"), ROWS),
        "change": random.normal(2, 2, ROWS).round(),
        "crp": np.where(random.rand(ROWS) < 0.5, np.nan, random.lognormal(1, 1, ROWS).round(1)),
        "nodes": random.poisson(3, ROWS),
    }
    assert not Inspected(cohort(seed).assign(**others), **SURVIVAL, origin="klinik").warnings
    assert not Inspected(patients(seed).assign(**others), target="krank", origin="klinik").warnings
    in_years = cohort(seed).assign(dauer=lambda f: np.ceil(f.dauer / 365), **others)
    assert not Inspected(in_years, **SURVIVAL).warnings


@pytest.mark.slow
def test_the_public_files_draw_none_of_these_warnings():
    codes = {"other_outcome", "event_coding", "follow_up_intervals", "times_missing_by_outcome", "calendar_time"}
    codes |= {"mixed_units", "split_records", "missing_codes", "negative_codes", "class_coding"}
    uploads = [
        (each["file"], {"target": each.get("target")}) for each in json.loads(reference("expected.json").read_text())
    ]
    uploads += [
        ("origins/heart-clinics.csv", {"target": "disease", "origin": "clinic"}),
        ("origins/parkinsons.data", {"target": "status", "origin": "name", "origin_separator": "_"}),
        ("origins/vowel.arff", {"target": "Class", "origin": "Speaker Number"}),
        ("survival/gbsg.csv", {"target": "event", "time": "years"}),
        ("survival/rotterdam.csv", {"target": "event", "time": "years"}),
        ("survival/flchain.csv", {"target": "death", "time": "days"}),
        ("survival/mgus2.csv", {"target": "outcome", "time": "months", "positive": "progression"}),
    ]
    for file, fields in uploads:
        assert not codes & Inspected(reference(file).read_bytes(), **fields).warnings.keys(), file


@pytest.mark.parametrize("days_a_unit", [1, 30.44, 365.25])
def test_another_outcome_among_the_features(days_a_unit):
    frame = cohort()
    relapse = np.ceil(np.random.RandomState(1).exponential(900, ROWS))
    frame = frame.assign(
        a=(relapse < frame.dauer).astype(int),
        b=(np.minimum(relapse, frame.dauer) / days_a_unit).round(3),
        sex=frame.index % 2,
    )
    assert Inspected(frame, **SURVIVAL).cured("other_outcome").features == ["alter", "wert", "sex"]


@pytest.mark.parametrize(
    ("name", "event", "censored"), [("flag", 0, 1), ("Censored", "no", "yes"), ("st", 1, 2), ("lebt", False, True)]
)
def test_an_event_that_is_coded_the_other_way_round(name, event, censored):
    clean = cohort()
    frame = clean.assign(tod=clean.tod.map({1: event, 0: censored})).rename(columns={"tod": name})
    inspected = Inspected(frame, target=name, time="dauer")
    assert f"to confirm that, or to '{event}'" in inspected.warnings["event_coding"].message
    cured = inspected.cured("event_coding")
    assert_is_cohort(cured, clean)
    assert cured.findings["survival"] == {
        "event": str(event),
        "events": clean.tod.sum(),
        "censored_values": [str(censored)],
        "censored": ROWS - clean.tod.sum(),
    }


def test_codes_in_doubt_that_are_read_rightly_are_confirmed():
    clean = cohort()
    assert_is_cohort(Inspected(clean.assign(tod=clean.tod + 1), **SURVIVAL).cured("event_coding"), clean)
    named = Inspected(clean.rename(columns={"tod": "censor"}), target="censor", time="dauer")
    assert_is_cohort(named.cured("event_coding"), clean)
    classes = Inspected(patients().assign(krank=lambda f: 2 - f.krank), target="krank")
    assert "or to '1'" in classes.warnings["class_coding"].message
    assert classes.cured("class_coding").problem.positive_label == "2"


def in_intervals(clean):
    rows = [
        row._asdict()
        | {"von": start, "dauer": min(start + 200, row.dauer), "tod": row.tod * (start + 200 >= row.dauer)}
        | {"wert": row.wert + start}
        for row in clean.assign(wer=[f"P{n}" for n in range(ROWS)]).itertuples(index=False)
        for start in range(0, row.dauer, 200)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("origin", [None, "wer"])
@pytest.mark.parametrize("dropped", [[], ["von"]])
def test_a_row_for_each_interval(origin, dropped):
    clean = cohort()
    frame = in_intervals(clean).sort_values("von", ascending=False, kind="stable").drop(columns=dropped)
    cured = Inspected(frame, **SURVIVAL, origin=origin).cured("follow_up_intervals")
    order = [int(name[1:]) for name in cured["wer"]]
    assert_is_cohort(cured, clean.iloc[order])
    assert len(order) == ROWS
    assert cured.warnings.keys() <= {"lines_skipped", "constant_columns"}


def test_recurrent_events_are_named_and_not_merged():
    frame = in_intervals(cohort())
    frame.loc[::7, "tod"] = 1
    assert Inspected(frame, **SURVIVAL).warnings["follow_up_intervals"].remedy is None
    with pytest.raises(Invalid, match="goes on after an event"):
        Inspected(frame, **SURVIVAL, merge_rows_by="wer")
    with pytest.raises(Invalid, match="name their ends in time"):
        Inspected(frame, target="tod", merge_rows_by="wer")


@pytest.mark.parametrize("share_of_the_dead", [0, 0.3])
def test_the_censored_have_their_time_in_another_column(share_of_the_dead):
    clean = cohort()
    has_visit = (clean.tod == 0) | (np.random.RandomState(0).rand(ROWS) < share_of_the_dead)
    frame = clean.assign(dauer=clean.dauer.where(clean.tod == 1), zuletzt=(clean.dauer - clean.tod).where(has_visit))
    cured = Inspected(frame, **SURVIVAL).cured("times_missing_by_outcome")
    assert_is_cohort(cured, clean)
    assert (cured.features, cured.warnings) == (["alter", "wert"], {})
    assert Inspected(frame.drop(columns="zuletzt"), **SURVIVAL).warnings["times_missing_by_outcome"].remedy is None


def spelled(dates, form):
    return (dates - pd.Timestamp(form)).dt.days if form[0] != "%" else dates.dt.strftime(form)


@pytest.mark.parametrize(
    ("of_end", "of_start"),
    [("%Y%m%d", "%Y%m%d"), ("%d%m%Y", "%d.%m.%Y"), ("1899-12-30", "1899-12-30"), ("1960-01-01", "1960-01-01")],
)
def test_a_date_for_a_time(of_end, of_start):
    clean = cohort()
    frame = clean.assign(
        dauer=spelled(days() + pd.to_timedelta(clean.dauer, "D"), of_end),
        beginn=spelled(days(), of_start),
        geboren=spelled(days() - pd.to_timedelta(clean.alter * 365, "D"), of_start),
    )
    cured = Inspected(frame, **SURVIVAL).cured("calendar_time")
    assert_is_cohort(cured, clean)
    assert "beginn" not in cured.features


def test_times_from_three_columns_of_dates():
    clean = cohort()
    end = days() + pd.to_timedelta(clean.dauer, "D")
    frame = clean.assign(dauer=end.where(clean.tod == 1), zuletzt=end.where(clean.tod == 0), beginn=days())
    with pytest.raises(Invalid, match="elapsed_since"):
        Inspected(frame, **SURVIVAL)
    fields = SURVIVAL | {"fill_from": {"dauer": "zuletzt"}, "elapsed_since": {"dauer": "beginn"}}
    inspected = Inspected(frame, **fields)
    assert_is_cohort(inspected, clean)
    assert not inspected.warnings
    frame.loc[:9, "beginn"] = pd.Timestamp("1900-01-01")
    assert_is_cohort(Inspected(frame, **fields).cured("placeholder_dates"), clean[10:])


def in_time(inspected, **fields):
    return plan_outer(inspected.problem, SplitSpec(kind="time_series", column="am", **fields), 0, inspected.table)


def row_sets(plan):
    return [(sorted(train), sorted(test)) for train, test in plan.splits]


@pytest.mark.parametrize("types", [None, {"am": "text"}])
@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%Y%m%d"])
def test_dates_in_digits_are_put_in_time_order(form, types):
    clean = in_time(Inspected(patients().assign(am=days()), target="krank"))
    inspected = Inspected(patients().assign(am=spelled(days(), form)), target="krank", types=types)
    plan = in_time(inspected)
    assert (row_sets(plan), plan.notices, clean.notices) == (row_sets(clean), [], [])
    assert row_sets(plan_outer(inspected.problem, plan.spec, 0, inspected.table)) == row_sets(clean)


def test_a_stored_spec_without_the_order_keeps_its_periods():
    inspected = Inspected(patients().assign(am=spelled(days(), "%d%m%Y")), target="krank")
    stored = load(SplitSpec(kind="time_series", column="am", folds=5, gap=0))
    assert stored.periods(inspected.problem, inspected.table)[-1].test[-1] == f"{inspected['am'].max():.0f}"


def test_dates_in_digits_that_are_in_doubt():
    clean = row_sets(in_time(Inspected(patients().assign(am=days()), target="krank")))
    short = Inspected(patients().assign(am=spelled(days(), "%d%m%y")), target="krank")
    assert [notice.code for notice in in_time(short).notices] == ["dates_as_numbers"]
    settled = in_time(short, date_order="day_first")
    assert (row_sets(settled), settled.notices) == (clean, [])
    frame = patients().assign(am=spelled(days(), "%d%m%Y"))
    frame.loc[:4, "am"] = "99999999"
    unknown = Inspected(frame, target="krank")
    assert in_time(unknown.cured(*in_time(unknown).notices)).spec.date_order == "day_first"


@pytest.mark.parametrize(
    ("form", "placeholders"),
    [("%Y-%m-%d", ["1970-01-01"]), ("%d/%m/%Y", ["30/12/1899", "01/01/2099"]), ("%Y%m%d", ["19000101", "99991231"])],
)
def test_dates_that_stand_for_unknown(form, placeholders):
    frame = patients().assign(am=spelled(days(), form))
    frame.loc[:19, "am"] = np.resize(placeholders, 20)
    inspected = Inspected(frame, target="krank")
    (warning,) = in_time(inspected).notices
    cured = inspected.cured(warning)
    assert (warning.code, in_time(cured).notices) == ("placeholder_dates", [])
    assert row_sets(in_time(cured)) == row_sets(in_time(Inspected(frame[20:], target="krank")))
    assert cured.table.lines.place([0]) == "row 0 (line 22 of the file)"


@pytest.mark.parametrize(("factor", "sites"), [(2.2046, [3]), (1000, [1, 4]), (0.01, [2])])
def test_origins_that_use_other_units(factor, sites):
    clean = patients().assign(haus=np.arange(ROWS) % 5 + 1)
    frame = clean.assign(gewicht=clean.gewicht * np.where(clean.haus.isin(sites), factor, 1))
    inspected = Inspected(frame, target="krank", origin="haus")
    assert inspected.cured("mixed_units")["gewicht"] == pytest.approx(clean.gewicht, rel=0.07)
    exact = {"gewicht": {"haus": dict.fromkeys(map(str, sites), factor)}}
    assert Inspected(frame, target="krank", divide=exact)["gewicht"] == pytest.approx(clean.gewicht)


@pytest.mark.parametrize("origin", [None, "akte"])
@pytest.mark.parametrize("repeats_target", [False, True])
def test_a_record_on_several_rows(origin, repeats_target):
    clean = patients().assign(akte=[f"A-{n}" for n in range(ROWS)])
    labs = clean[["akte", "wert", "krank"] if repeats_target else ["akte", "wert"]]
    cured = Inspected(pd.concat([labs, clean.drop(columns="wert")]), target="krank", origin=origin).cured(
        "split_records"
    )
    assert {name: cured[name].tolist() for name in clean} == clean.to_dict("list")
    assert list(cured.warnings) == ["lines_skipped"]


@pytest.mark.parametrize("codes", [[-1, -3], [-2], [-9, -8, -7, -1], [-5, -4]])
def test_negative_codes_below_a_count(codes):
    count = np.random.RandomState(0).randint(0, 7, ROWS)
    frame = patients().assign(kinder=[*np.resize(codes, 32), *count[32:]])
    cured = Inspected(frame, target="krank").cured("missing_codes")
    np.testing.assert_array_equal(cured["kinder"], [*[np.nan] * 32, *count[32:]])


def test_a_negative_code_of_unknown_meaning_is_named():
    frame = patients().assign(kinder=[-10] * 20 + [0, 1, 2, 3, 4] * 44)
    assert "-10 in 20 rows of 'kinder'" in Inspected(frame, target="krank").warnings["negative_codes"].message


@pytest.mark.parametrize("code", [-999, 999, -9])
def test_a_code_in_one_column_is_suspect_in_all(code):
    random = np.random.RandomState(0)
    frame = patients().drop(columns="wert")
    frame = frame.assign(
        rezeptor=random.randint(0, 2400, ROWS),
        groesse=random.choice(["klein", "gross"], ROWS),
        haus=random.randint(1, 6, ROWS),
    )
    frame = frame.astype(object)
    for place, name in enumerate(frame):
        frame.loc[20 * place : 20 * place + 9, name] = code
    inspected = Inspected(frame, target="krank", origin="haus")
    assert inspected.warnings["missing_codes"].remedy["missing"] == {name: [code] for name in frame}
    cured = inspected.cured("missing_codes")
    assert (cured.table.rows, cured.problem.classes) == (ROWS - 10, ["0", "1"])
    rest = frame[["gewicht", "groesse", "krank"]].assign(krank=patients().krank)
    partly = Inspected(rest, target="krank", missing={"gewicht": [code]})
    assert partly.warnings["missing_codes"].remedy == {"missing": {"groesse": [code]}}


def test_a_code_is_not_suspect_where_it_is_a_step_of_a_scale():
    steps = np.arange(ROWS)
    frame = patients().assign(a=steps % 3 - 1, b=steps % 2 * 2 - 1, c=steps % 10, d=steps * 77 % 120)
    assert not Inspected(frame, target="krank", missing={"gewicht": [-1, 9, 99]}).warnings


@pytest.mark.parametrize("name", ["Patient ID", "subject_number", "Fall-Nr."])
def test_an_identifier_with_blanks_and_repeats(name):
    numbers = np.random.RandomState(0).choice(900_000, ROWS, replace=False) + 100_000.0
    numbers[:4] = numbers[4:8]
    numbers[10:40] = np.nan
    inspected = Inspected(patients().assign(**{name: numbers}), target="krank")
    assert inspected.features == ["gewicht", "wert"]
    assert name in inspected.warnings["columns_left_out"].message


def test_a_shuffled_counter_with_repeats():
    numbers = np.random.RandomState(0).permutation(ROWS)
    numbers[:4] = numbers[4:8]
    assert "v" not in Inspected(patients().assign(v=numbers), target="krank").features
    repeated = Inspected(patients().assign(patient=numbers), target="krank")
    assert repeated.warnings["undeclared_origin"].remedy == {"origin": "patient"}


def test_durations_are_days():
    clean = cohort().assign(dauer=lambda f: f.dauer + f.index % 4 / 4)
    frame = clean.assign(dauer=pd.to_timedelta(clean.dauer, "D"))
    for content in (
        frame,
        frame.to_parquet(),
        clean.assign(dauer=[f"{each:g} days" for each in clean.dauer]),
        clean.assign(dauer=[str(each.to_pytimedelta()) for each in frame.dauer]),
        excel_of(frame, index=False),
    ):
        inspected = Inspected(content, **SURVIVAL)
        assert_is_cohort(inspected, clean)
        assert not inspected.warnings
    in_hours = Inspected(clean.assign(dauer=[f"{24 * each:g} hours" for each in clean.dauer]), **SURVIVAL)
    assert_is_cohort(in_hours, clean)
    assert list(in_hours.warnings) == ["durations_in_days"]


def test_durations_with_gaps_and_as_classes():
    frame = pd.DataFrame({"d": pd.to_timedelta([1.5, None, -0.25], "D"), "y": ["7 days", "14 days", "7 days"]})
    for content in (frame, frame.to_parquet(), frame.to_csv(index=False, na_rep="NaT").encode()):
        inspected = Inspected(content, target="y")
        np.testing.assert_array_equal(inspected["d"], [1.5, np.nan, -0.25])
        assert inspected.problem.classes == ["14 days", "7 days"]


def test_an_identifier_that_r_shortened():
    frame = patients().assign(nr=[str(99_990 + n) for n in range(ROWS)], haus=["1e+05", "100000", "7"] * 80)
    frame = frame.replace({"nr": {"100000": "1e+05"}})
    inspected = Inspected(frame, target="krank", sample_id="nr", origin="haus")
    assert inspected["nr"][9:12].tolist() == ["99999", "100000", "100001"]
    assert (inspected.problem.origins.levels, inspected.warnings) == (["7", "100000"], {})


def test_a_stated_type_holds_for_many_categories():
    frame = pd.concat([patients()] * 20).assign(zip=lambda f: [f"Z{n % 1200}" for n in range(len(f))])
    inspected = Inspected(frame, target="krank")
    assert "give its type" in inspected.warnings["columns_left_out"].message
    assert "zip" in Inspected(frame, target="krank", types={"zip": "categorical"}).features
    frame["zip"] = [f"Z{n}" for n in range(len(frame))]
    too_many = Inspected(frame, target="krank", types={"zip": "categorical"})
    assert "4,800 categories" in too_many.warnings["too_many_categories"].message
    assert "columns_left_out" not in too_many.warnings


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("fill_from", {"wert": "Wert"}, "Did you mean 'wert'"),
        ("fill_from", {"wert": "am"}, "only one holds numbers"),
        ("elapsed_since", {"am": "wert"}, "do not both hold dates"),
        ("elapsed_since", {"am": "am"}, "more than one order"),
        ("divide", {"am": {"krank": {"1": 2}}}, "holds no numbers"),
        ("divide", {"wert": {"krank": {"5": 2}}}, "Choose from '0', '1'"),
        ("drop_rows_without", ["leer"], "No row"),
        ("merge_rows_by", "leer", "is empty in rows"),
        ("merge_rows_by", "nobody", "Unknown column"),
    ],
)
def test_amendments_that_cannot_be_made(option, value, words):
    with pytest.raises(Invalid, match=words) as refused:
        Inspected(patients().assign(am="01/02/2021", leer=np.nan), target="krank", **{option: value})
    assert refused.value.faults[0].path == (option,)
