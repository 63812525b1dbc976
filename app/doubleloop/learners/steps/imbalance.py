"""Steps that even out the classes of the training rows."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import BOOLEAN, RANDOM_STATE, Parameter, number, one_of, whole
from doubleloop.spec.base import Params
from doubleloop.tasks.problem import Problem

_STRATEGY = Parameter(
    "auto",
    one_of("auto") | number(above=0, most=1),
    'For two classes, the least ratio of the smaller to the larger afterwards. "auto": all become equal.',
)


def _sampler(description: str, path: str, *, makes_rows: bool = False, **parameters: Parameter) -> Learner:
    def why_unsuitable(params: Params, problem: Problem) -> str | None:
        if problem.task.why_not_resampled:
            return problem.task.why_not_resampled
        if params["sampling_strategy"] != "auto" and not problem.is_binary:
            return f'A ratio is for two classes, and there are {len(problem.classes)}. Set sampling_strategy to "auto".'
        if makes_rows and problem.weights is not None:
            return "The rows that SMOTE makes up would have no weights. Use oversample, or leave row_weight out."
        return None

    parameters = {"sampling_strategy": _STRATEGY, **parameters, "random_state": RANDOM_STATE}
    wrapper = f"doubleloop.portable.imbalance:{'Smote' if makes_rows else 'RandomResampler'}"
    return Learner(
        description,
        Variant(f"imblearn.{path}", parameters, fit_with=wrapper),
        libraries=("imbalanced-learn",),
        why_unsuitable=why_unsuitable,
        takes_raw_columns=not makes_rows,
        resamples=True,
        weights_before=lambda _, weights: weights,
    )


SMOTE = _sampler(
    "Add training rows between neighbours of the smaller classes. With categories, it is SMOTE-NC.",
    "over_sampling:SMOTE",
    makes_rows=True,
    k_neighbors=Parameter(5, whole(1), "The neighbours towards which a new row may lie."),
)

OVERSAMPLE = _sampler("Repeat training rows of the smaller classes at random.", "over_sampling:RandomOverSampler")

UNDERSAMPLE = _sampler(
    "Drop training rows of the larger classes at random.",
    "under_sampling:RandomUnderSampler",
    replacement=Parameter(False, BOOLEAN, "Whether a row may be drawn twice."),
)
