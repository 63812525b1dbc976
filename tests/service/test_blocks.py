"""Blocks, kept columns, and the gain over those alone, through the API and the command line."""

import pytest

from support.api import refusal, warnings_of
from support.by_hand import SMALL
from support.data import patients, with_genes
from support.manuscripts import Manuscript
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import libraries
from support.servers import command

FRAME = with_genes(patients())
CLINICAL = ["x2", "x1", "stage"]
GENES = [name for name in FRAME if name.startswith("G")]
TABLE = FRAME[[*CLINICAL, *GENES, "clinic", "y"]]
BLOCKS = {"clinical": CLINICAL, "genes": ["G*"]}
SELECTING = {
    "estimator": "elastic_net",
    "preprocess": ["standardize", "select_k_best"],
    "grid": {"select_k_best.k": [1, 3], "alpha": [0.03]},
}


@pytest.fixture(scope="module")
def entry(embedded):
    return {"dataset": embedded.upload(TABLE, target="y", origin="clinic")["id"], "name": "d", "blocks": BLOCKS}


@pytest.fixture(scope="module")
def experiment(embedded, entry):
    loops = {"outer": {"kind": "kfold", "folds": 6}, "inner": {"folds": 2}}
    return embedded.run(
        datasets=[entry], methods=[SELECTING], keep=["clinical"], metrics=["roc_auc", "log_loss"], **loops
    )


def test_the_gain_is_the_paired_difference_from_the_kept_columns_alone(experiment):
    auc, loss = experiment.items("gain")
    pairs = experiment.items("comparison")
    assert [(pair["a"], pair["b"]) for pair in pairs] == [("elastic_net", "clinical alone")] * 2
    figures = ("ci_low", "ci_high")
    assert [auc[name] for name in ("gain", *figures)] == [pairs[0][name] for name in ("difference", *figures)]
    assert [-loss[name] for name in ("gain", "ci_high", "ci_low")] == [
        pairs[1][name] for name in ("difference", *figures)
    ]
    assert auc["gain"] == pytest.approx(auc["mean"] - auc["mean_alone"])
    assert loss["gain"] == pytest.approx(loss["mean_alone"] - loss["mean"])
    assert auc["is_shown"] and loss["gain"] > 0

    (answer,) = experiment.items("answer")
    assert [answer[name] for name in ("gain", "gain_low", "gain_high")] == [auc[name] for name in ("gain", *figures)]
    sentence = "Adding genes to clinical improved the AUC of elastic net by {gain:.3f} (95% interval {ci_low:.3f} to "
    assert answer["added_value"] == sentence.format(**auc) + f"{auc['ci_high']:.3f})."
    assert answer["added_value"] in experiment.api.get(f"/experiments/{experiment.id}").text
    paper = Manuscript(experiment.get("report.docx").content)
    assert paper.prose.count(answer["added_value"]) == 2
    for words in ("held x2, x1 and stage.", "held 20 columns.", "with no penalty.", "regression without a penalty"):
        assert words in paper.prose


def test_every_fit_has_the_kept_columns_and_they_do_not_count_as_stable(experiment):
    shares = {row["feature"]: row["selected"] for row in experiment.items("features", method="elastic_net")}
    assert [shares[name] for name in CLINICAL] == [1, 1, 1]
    adding, alone = experiment.items("stability")
    assert adding["features"] == len(GENES) and adding["mean_selected"] <= 3
    assert "Every column is kept" in alone["reason"]


@pytest.mark.slow
def test_a_final_model_an_analysis_and_the_bundle_follow(experiment, tmp_path):
    model = FinalModel(experiment, "elastic_net")
    used = {each["feature"] for each in model.info["coefficients"]}
    assert set(CLINICAL) < used
    assert_same_answers(model.download(), TABLE[:9], model.served(TABLE[:9]))
    assert "It always kept clinical" in Manuscript(experiment.api.get(f"{model.url}/report.docx").content).prose
    importance = experiment.analyse("importance", "elastic_net", groups={"genes": ["genes"]}, repeats=1).results()
    assert {row["feature"] for row in importance[:2]} == {"genes", "G0"}
    assert_bundle_reproduces(experiment, tmp_path)


def test_the_stored_spec_runs_again_and_only_the_same_kept_columns_reuse_its_cells(embedded, experiment):
    spec = experiment.info["spec"]
    assert "keep" not in spec and spec["datasets"][0]["blocks"] == BLOCKS
    again = embedded.run(**spec)
    assert again.info["spec"] == spec and again.info["reused_cells"] > 0
    assert again.values() == experiment.values()
    spec["datasets"][0]["blocks"] = {"clinical": ["x2"], "genes": ["G*"]}
    assert embedded.run(**spec).info["reused_cells"] == 0


@pytest.mark.slow
def test_late_fusion_fits_each_member_as_it_is_fitted_by_itself(embedded, entry, tmp_path):
    methods = [
        {"name": "of clinical", "estimator": "lda", "features": ["clinical"]},
        {"name": "of genes", "estimator": "lda", "features": ["genes"], "confounds": ["first"]},
        {
            "name": "both",
            "estimator": "elastic_net",
            "features": ["genes"],
            "keep": ["first"],
            "params": {"alpha": 0.2},
        },
        {"estimator": "ensemble", "members": ["of clinical", "of genes"]},
        {"estimator": "best_of", "members": ["both"]},
    ]
    blocks = {"first": ["x2"], "clinical": ["x1", "stage"], "genes": ["*"]}
    experiment = embedded.run(datasets=[entry | {"blocks": blocks}], methods=methods, metrics=["log_loss"], **SMALL)
    assert {row["feature"] for row in experiment.items("features", method="of genes")} == set(GENES)
    assert experiment.values(method="best_of") == experiment.values(method="both")
    assert_bundle_reproduces(experiment, tmp_path)
    assert FinalModel(experiment, "best_of").info["coefficients"] == FinalModel(experiment, "both").info["coefficients"]

    remedy = "Give keep to the whole experiment"
    assert remedy in warnings_of(experiment.info)["no_method_alone"]
    assert remedy in experiment.items("answer")[0]["added_value"]
    assert remedy in refusal(experiment.get("gain"))["/dataset"]


def test_noise_is_not_shown_to_help_a_cox_model(embedded):
    libraries("scikit-survival")
    dataset = embedded.upload(FRAME[[*CLINICAL, *GENES[1:], "days", "died"]], target="died", time="days")["id"]
    lasso = {"estimator": "cox", "params": {"alpha": 0.2, "l1_ratio": 1}}
    datasets = [{"dataset": dataset, "blocks": BLOCKS}]
    experiment = embedded.run(datasets=datasets, methods=[lasso], keep=["clinical"], outer={"kind": "kfold"})
    (answer,) = experiment.items("answer")
    assert answer["added_value"].startswith("Adding genes to clinical is not shown to help")
    assert answer["recommended"] == "clinical alone"
    assert FinalModel(experiment, "clinical alone").info["coefficients"][0]["hazard_ratio_low"] is not None


def test_which_methods_are_added(embedded, entry):
    def methods(given):
        stored = embedded.validate(datasets=[entry], methods=given, keep=["clinical"])["spec"]["methods"]
        return {method["name"]: method for method in stored}

    of_auto = methods("auto")
    assert [name for name in of_auto if "alone" in name] == ["clinical alone"]
    assert [name for name, method in of_auto.items() if "keep" not in method] == ["dummy", "best_of", "ensemble"]
    assert (of_auto["clinical alone"]["estimator"], of_auto["clinical alone"]["grid"]) == ("elastic_net", None)

    svm = {"estimator": "svm", "preprocess": ["standardize", "pca"], "grid": {"C": [1, 2], "pca.n_components": [1, 2]}}
    alone = methods([SELECTING, svm])["clinical alone (svm)"]
    assert (alone["grid"], [each["step"] for each in alone["preprocess"]]) == ([{"C": [1, 2]}], ["standardize"])
    written = {"name": "mine", "estimator": "elastic_net", "features": ["clinical"]}
    assert list(methods([SELECTING, written])) == ["elastic_net", "mine"]


def test_keeping_the_larger_block_is_warned_of(embedded, entry):
    def warnings(block):
        return warnings_of(embedded.validate(datasets=[entry], methods=[SELECTING], keep=[block]))

    assert "20 kept columns have no penalty" in warnings("genes")["many_kept_columns"]
    assert "many_kept_columns" not in warnings("clinical")


def test_a_block_can_be_excluded(embedded, entry):
    spec = embedded.validate(datasets=[entry | {"exclude": ["genes"]}], methods=[{"estimator": "lda"}])["spec"]
    assert spec["datasets"][0]["exclude"] == GENES
    assert embedded.validate(**spec)["spec"] == spec


@pytest.mark.parametrize(
    ("blocks", "method", "keep", "pointer", "words"),
    [
        ({"genes": ["g*"]}, {}, None, "/datasets/0/blocks/genes/0", "No feature matches"),
        ({"genes": ["y*"]}, {}, None, "/datasets/0/blocks/genes/0", "No feature matches"),
        ({"clinical": ["stag"]}, {}, None, "/datasets/0/blocks/clinical/0", "Did you mean 'stage'"),
        ({"stage": ["x2"]}, {}, None, "/datasets/0/blocks/stage", "another name"),
        ({"a": ["G1*"], "b": ["G*"]}, {}, None, "/datasets/0/blocks/b/0", "Put it in one block"),
        (BLOCKS, {}, ["clinicl"], "/keep/0", "Did you mean 'clinical'"),
        (BLOCKS, {}, ["clinical", "genes"], "/keep", "none is left to add"),
        ({"clinical": ["x2", "y"]}, {"keep": ["clinical"]}, None, "/methods/0/keep/0", "is the target"),
        (BLOCKS, {"keep": ["clinic"]}, None, "/methods/0/keep/0", "is the origin"),
        (BLOCKS, {"keep": ["x2"], "confounds": ["x1"]}, None, "/methods/0/confounds", "put them in keep"),
        (BLOCKS, {"estimator": "external", "keep": ["x2"]}, None, "/methods/0/keep", "would do nothing"),
    ],
)
def test_refusals(embedded, entry, blocks, method, keep, pointer, words):
    spec = {"datasets": [entry | {"blocks": blocks}], "methods": [{"estimator": "lda"} | method], "keep": keep}
    assert words in refusal(embedded.post("/v1/experiments/validate", json=spec))[pointer]


@pytest.mark.slow
def test_the_command_line(embedded, tmp_path):
    TABLE.to_csv(tmp_path / "study.csv", index=False)
    flags = ["--block", "clinical=x2,x1,stage", "--block", "genes=G*", "--keep", "clinical", "--method", "lda"]
    roles = ["--target", "y", "--origin", "clinic", "--server", str(embedded.base_url)]
    printed = command("compare", "study.csv", *roles, *flags, cwd=tmp_path).stdout
    assert printed.splitlines()[-1].startswith("Adding genes to clinical")
