"""Kept columns in a fit: against glmnet, through every step, with shortcuts, and in a final model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest

from doubleloop.learners.recipes import recipe_of
from doubleloop.learners.steps import STEPS
from doubleloop.methods.columns import as_seen_by
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.tasks.problem import features_of
from doubleloop_worker.training import fitting
from doubleloop_worker.training.final_model import fit_final
from doubleloop_worker.training.plain import Fold, plain_model
from doubleloop_worker.training.tracing import kept_terms
from support.data import patients, with_genes
from support.inspecting import Inspected
from support.needs import libraries
from support.r import answers_of_r

FRAME = with_genes(patients(160))
FRAME["x1"] = FRAME.x1.fillna(0)
FRAME["amount"] = (FRAME.amount + 9 * FRAME.G1 - 5 * FRAME.G2).transform(lambda y: y / y.std(ddof=0))
GENES = [name for name in FRAME if name.startswith("G")]
KEEP = ["x1", "x2", "stage"]
FAMILIES = {
    "binomial": ("elastic_net", {"target": "y"}),
    "gaussian": ("elastic_net", {"target": "amount"}),
    "cox": ("cox", {"target": "died", "time": "days"}),
}


def prepared(family, frame=FRAME, row_weight=None, **fields):
    """A fold that trains on the first 120 rows, and the method's recipe."""
    estimator, roles = FAMILIES[family]
    libraries("scikit-survival", "imbalanced-learn")
    inspected = Inspected(frame, **roles, **({"row_weight": row_weight} if row_weight else {}))
    method = Method(**{"estimator": estimator, "features": ["x0", *GENES], "keep": KEEP} | fields)
    problem = as_seen_by(method, inspected.problem, inspected.table)
    recipe = recipe_of(resolve_method(method, [problem.task], 0, 9)[0], {}, problem.task, 0)
    features = features_of(inspected.table, problem)
    return Fold(problem, features, np.arange(120), np.arange(120, 160), 0, True, True, 2**30), recipe


def final(fold, recipe):
    names = [column.name for column in fold.problem.columns]
    return fit_final(recipe, fold.problem, fold.features, 0, {name: [] for name in names})


def coefficients(fold, recipe):
    """By column or category, against the first category."""
    terms = final(fold, recipe)[1].against_references(fold.features.numeric)
    columns = fold.problem.columns
    names = [
        fold.features.levels[0][level] if level >= 0 else columns[column].name
        for column, level in zip(terms.columns, terms.levels, strict=True)
    ]
    return dict(zip(names, terms.coefficients[0], strict=True))


def test_the_coefficients_are_those_of_glmnet_with_a_penalty_factor_of_0():
    frame = FRAME
    x = frame.join(pd.get_dummies(frame.stage, dtype=float))[["x1", "x2", "late", "middle", "x0", *GENES]]
    settings = [(family, ratio, weights) for family in FAMILIES for ratio in (0, 0.5, 1) for weights in (None, "w")]
    cases = []
    ours = []
    for family, ratio, weights in settings:
        outcome = frame[FAMILIES[family][1]["target"]]
        shares = frame.w if weights else np.ones(len(frame))
        # glmnet standardises a number, which would change what its ridge penalty means.
        if family == "gaussian":
            outcome = outcome / np.sqrt(np.cov(outcome, aweights=shares, ddof=0))
        params = {"alpha": 0.05, "l1_ratio": ratio, "tol": 1e-8}
        if family == "cox":
            params |= {"ties": "breslow", "alpha": 0.05 if ratio else 0.05 * float(shares.sum())}
        rows = frame.assign(**{outcome.name: outcome})
        by_name = coefficients(*prepared(family, rows, weights, params=params, preprocess=[]))
        ours.append([by_name.get(name, 0) for name in x])
        cases.append(
            {"family": family, "ratio": ratio, "x": x.to_numpy(), "y": outcome, "days": frame.days, "w": shares}
        )
    in_r = answers_of_r(
        """function(case) {
            y <- if (case$family == "cox") survival::Surv(case$days, case$y) else case$y
            factors <- as.numeric(seq_len(ncol(case$x)) > 4)
            # glmnet rescales the factors to a mean of 1.
            fit <- glmnet::glmnet(case$x, y, case$family, case$w, alpha = case$ratio, lambda = 0.05 * mean(factors),
                                  penalty.factor = factors, standardize = FALSE, thresh = 1e-16, maxit = 1e7)
            as.numeric(fit$beta)
        }""",
        cases,
        ["glmnet"],
    )
    for setting, of_ours, of_r in zip(settings, ours, in_r, strict=True):
        assert of_ours == pytest.approx(of_r, abs=1e-6), setting
        assert all(of_ours[:4])


@pytest.mark.parametrize("family", FAMILIES)
def test_under_a_crushing_penalty_the_model_is_the_plain_one_of_the_kept_columns(family):
    crushed = coefficients(*prepared(family, params={"alpha": 1000, "l1_ratio": 0.5}))
    plain = {
        "binomial": {"estimator": "logistic_regression", "params": {"C": 1e9, "tol": 1e-9}},
        "gaussian": {"estimator": "linear_regression"},
        "cox": {"params": {"ties": "breslow"}},
    }
    assert crushed == pytest.approx(
        coefficients(*prepared(family, features=KEEP, keep=None, **plain[family])), abs=1e-4
    )
    assert crushed == pytest.approx(
        coefficients(*prepared(family, features=KEEP, params={"alpha": 1, "l1_ratio": 1})), abs=1e-4
    )


@pytest.mark.parametrize(("step", "by_hand"), [("select_k_best", SelectKBest(k=2)), ("pca", PCA(2))])
def test_a_step_sees_only_the_other_columns(step, by_hand):
    size = {"k": 2} if step == "select_k_best" else {"n_components": 2}
    fold, recipe = prepared("binomial", preprocess=[{"step": step, "params": size}])
    given = plain_model(fold, recipe)[:-1].transform(fold.features.matrix[fold.test])
    others = FRAME[["x0", *GENES]].to_numpy()
    kept = pd.get_dummies(FRAME[KEEP], dtype=float)[120:]
    expected = np.column_stack([kept, by_hand.fit(others[:120], FRAME.y[:120]).transform(others[120:])])
    np.testing.assert_allclose(given[:, np.argsort(given.sum(axis=0))], expected[:, np.argsort(expected.sum(axis=0))])


SELECTING = {"step": "select_k_best", "params": {"k": 3}}
CRUSHING = {"alpha": 1000, "l1_ratio": 1}


@pytest.mark.parametrize("step", [name for name in STEPS if name != "select_k_best"])
def test_after_any_step_a_lasso_spares_exactly_the_kept_columns(step):
    fold, recipe = prepared("binomial", preprocess=[step, SELECTING], params=CRUSHING | {"max_iter": 50000})
    model = plain_model(fold, recipe)
    x = fold.features.matrix[fold.test]
    moved = []
    for place, column in enumerate(fold.problem.columns):
        changed = x.copy()
        changed[:, place] = x[::-1, place]
        if not np.allclose(model.decision_function(changed), model.decision_function(x), rtol=0, atol=1e-12):
            moved.append(column.name)
    assert moved == KEEP


WITH_GAPS = FRAME.assign(x2=FRAME.x2.mask(FRAME.index % 9 == 0), G3=FRAME.G3.mask(FRAME.index % 7 == 0))
METHODS = [
    ("binomial", {"preprocess": ["standardize", SELECTING]}),
    ("binomial", {"preprocess": ["rfe", "smote"], "impute": {"indicator": True}, "calibration": "sigmoid"}),
    ("binomial", {"preprocess": ["standardize", {"step": "pca", "params": {"n_components": 3}}]}),
    ("binomial", {"estimator": "svm", "preprocess": ["standardize", SELECTING]}),
    ("binomial", {"features": KEEP, "preprocess": [SELECTING, "pca"]}),
    ("gaussian", {"params": {"alpha": 0.1}, "scale_target": True}),
    ("cox", {"params": {"alpha": 10}, "preprocess": ["standardize", SELECTING]}),
]


@pytest.mark.parametrize(("family", "fields"), METHODS, ids=str)
@pytest.mark.parametrize("outer", [False, True])
def test_shortcuts_give_the_plain_fit(family, fields, outer, monkeypatch):
    fold, recipe = prepared(family, WITH_GAPS, **fields)
    fold = replace(fold, outer=outer)
    plain = fitting.Fitter(fold, shortcuts=False, with_probabilities=True).block([recipe])(recipe)
    monkeypatch.setattr(fitting, "plain_model", None)
    shared = fitting.Fitter(fold, shortcuts=True, with_probabilities=True).block([recipe])(recipe)
    np.testing.assert_array_equal(shared.output.predicted, plain.output.predicted)
    np.testing.assert_array_equal(shared.output.probability, plain.output.probability)
    if outer:
        terms = [kept_terms(fit.parts, recipe, fold.problem, fold.features) for fit in (plain, shared)]
        assert terms[0].to_bytes() == terms[1].to_bytes()
        assert {fold.problem.columns[place].name for place in terms[0].columns} >= set(KEEP)


@pytest.mark.parametrize(("family", "fields"), [*METHODS[:3], ("cox", {"strata": "y", "preprocess": ["pca"]})], ids=str)
def test_a_final_model_has_its_equation_and_no_code_of_ours(family, fields):
    fold, recipe = prepared(family, WITH_GAPS, **fields)
    file, terms = final(fold, recipe)
    types = skops.io.get_untrusted_types(data=file)
    assert [name for name in types if "doubleloop" in name] == []
    assert len(terms.coefficients) == 1
    model = skops.io.loads(file, trusted=types)
    by_plain = plain_model(replace(fold, train=np.arange(160)), recipe)
    method = "predict" if family == "cox" else "predict_proba"
    scores = getattr(model, method)(WITH_GAPS[list(model.feature_names_in_)] if family != "cox" else WITH_GAPS)
    np.testing.assert_allclose(scores, getattr(by_plain, method)(fold.features.matrix), atol=1e-5)
