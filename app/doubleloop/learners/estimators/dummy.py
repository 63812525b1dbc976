"""The baseline that ignores the features."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators import survival
from doubleloop.learners.parameters import NULL, RANDOM_STATE, SHARE, TEXT, Parameter, number, one_of
from doubleloop.spec.base import Params


def _dummy_conflict(params: Params) -> str | None:
    strategy = params["strategy"]
    if strategy in ("constant", "quantile") and params[strategy] is None:
        return f'The strategy "{strategy}" needs the parameter {strategy}. Give it a value.'
    return None


DUMMY = Learner(
    "A baseline that ignores the features.",
    Variant(
        "sklearn.dummy:DummyClassifier",
        {
            "strategy": Parameter(
                "prior", one_of("prior", "most_frequent", "stratified", "uniform", "constant"), "What it predicts."
            ),
            "constant": Parameter(None, TEXT | number() | NULL, 'The class that "constant" predicts.'),
            "random_state": RANDOM_STATE,
        },
        conflict=_dummy_conflict,
    ),
    Variant(
        "sklearn.dummy:DummyRegressor",
        {
            "strategy": Parameter("mean", one_of("mean", "median", "quantile", "constant"), "What it predicts."),
            "constant": Parameter(None, number() | NULL, 'The value that "constant" predicts.'),
            "quantile": Parameter(None, SHARE | NULL, 'The quantile that "quantile" predicts.'),
        },
        conflict=_dummy_conflict,
    ),
    native_multilabel=True,
    survival=survival.DUMMY,
    baseline=True,
    class_parameters=("constant",),
    constant_scores={"strategy": one_of("prior", "most_frequent", "uniform", "constant")},
)
