"""Classifiers that model each class as a Gaussian: naive Bayes and linear discriminant analysis."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import PRIORS
from doubleloop.learners.parameters import NOT_NEGATIVE, NULL, SHARE, Parameter, one_of
from doubleloop.spec.base import Params

NAIVE_BAYES = Learner(
    "Gaussian naive Bayes.",
    Variant(
        "sklearn.naive_bayes:GaussianNB",
        {
            "var_smoothing": Parameter(
                1e-9, NOT_NEGATIVE, "The share of the largest variance that is added to all.", "high"
            ),
            "priors": PRIORS,
        },
        {"var_smoothing": [1e-9, 1e-6, 1e-3, 0.1]},
    ),
    title="naive Bayes",
    complexity=2,
)


def _lda_conflict(params: Params) -> str | None:
    if params["shrinkage"] is not None and params["solver"] == "svd":
        return 'The solver "svd" cannot shrink. Set solver to "lsqr" or "eigen".'
    return None


LDA = Learner(
    "Linear discriminant analysis.",
    Variant(
        "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
        {
            "solver": Parameter("svd", one_of("svd", "lsqr", "eigen"), "How the covariance is inverted."),
            "shrinkage": Parameter(
                None, SHARE | one_of("auto") | NULL, "How far the covariance is pulled to a sphere.", "high"
            ),
            "priors": PRIORS,
            "tol": Parameter(1e-4, NOT_NEGATIVE, "svd: smaller singular values count as zero."),
        },
        {"shrinkage": ["auto", 0.01, 0.1, 0.5], "solver": ["lsqr"]},
        _lda_conflict,
        fit_with="doubleloop.portable.lda:fit_lda",
        exempt={
            "category": "Without shrinkage it divides by the spread within the classes, and a category that decides "
            "the class has none. The fit warns of that, and the default grid shrinks."
        },
    ),
    unused=lambda fixed: ["shrinkage"] if fixed.get("solver") == "svd" else [],
    title="linear discriminant analysis",
    complexity=1,
)
