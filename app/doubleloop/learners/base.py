"""What the catalogue knows about an estimator or a preprocessing step."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from doubleloop.arrays import Floats
from doubleloop.learners.parameters import Parameter, Values
from doubleloop.spec.base import Params, TaskName
from doubleloop.tasks import TASKS
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class Variant:
    """The scikit-learn-compatible class that a learner uses for one kind of task, with its parameters and grid."""

    path: str  # module:Class, so that describing the catalogue imports none of it
    parameters: Mapping[str, Parameter]
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    # Why a combination of valid values cannot be fitted, if it cannot.
    conflict: Callable[[Params], str | None] = lambda params: None

    _: KW_ONLY
    # If set, users may give the class keywords that `parameters` does not list, with these values.
    other_keywords: Values | None = None
    # The distributions that it needs beyond the learner's.
    libraries: tuple[str, ...] = ()
    # For a built-in one, what in `portable` fits the class: a function for an estimator, and a wrapper for a step.
    # Some parameters may go to that function instead.
    fit_with: str | None = None
    fit_parameters: tuple[str, ...] = ()
    # For a built-in one, the worker's shortcut, where that is not the learner's.
    shortcut: str | None = None
    # And the worker's function that gives the model of `fit_with` sooner, where a whole model is needed.
    quick_fit: str | None = None
    # What a paper calls it, where the class's name would mislead.
    title: str | None = None
    # Whether its `coef_` falls where its prediction rises.
    has_reversed_coefficients: bool = False
    # None: if the class's `fit` has sample_weight.
    takes_weights: bool | None = None
    # For survival: whether `fit_with` lets rows join the risk sets at `Rows.entries`.
    takes_late_entry: bool = False
    # For survival: whether `fit_with` takes `has_strata`, and then finds the strata's numbers in the last column.
    takes_strata: bool = False
    # For a built-in one, what stands in for `fit_with` where a method keeps columns, and gives those no penalty.
    fit_with_keep: str | None = None
    # By name, the estimator checks that its mathematics rules out, each with the reason.
    exempt: Mapping[str, str] = field(default_factory=dict)
    # The values that these parameters had before specs spelled them out, for the stored specs that lack them.
    former_defaults: Mapping[str, Any] = field(default_factory=dict)

    def parameter(self, name: str) -> Parameter | None:
        """The parameter of this name, or None if the class takes no such."""
        if name not in self.parameters and self.other_keywords and name.isidentifier():
            return Parameter(None, self.other_keywords, "")
        return self.parameters.get(name)


@dataclass(frozen=True)
class Learner:
    """An estimator or a preprocessing step: its parameters, default grid, how it is built, and its shortcut.

    Other code reads these fields, and never compares a learner's name.
    """

    # Plug-ins may give the fields down to `provider` by position, so their order is fixed.
    description: str
    classification: Variant | None = None
    regression: Variant | None = None
    # The steps that come before it, unless the method names its own.
    preprocess: tuple[str, ...] = ()
    # Other names for its parameters, each with the name that it stands for.
    aliases: Mapping[str, str] = field(default_factory=dict)
    probabilities: bool = True
    # Otherwise a multi-label task fits one model a label.
    native_multilabel: bool = False
    # Candidates that differ only in these share so much work that a unit never parts them.
    shared_axes: tuple[str, ...] = ()
    # For a plug-in, the distribution that provides it and its version.
    provider: tuple[str, str] | None = None

    _: KW_ONLY
    survival: Variant | None = None
    # The distributions that it wraps. Their versions go into results, and into what makes two cells the same.
    libraries: tuple[str, ...] = ()
    # Why it does not suit a problem with these parameters, if it does not.
    why_unsuitable: Callable[[Params, Problem], str | None] = lambda params, problem: None
    # Whether it takes gaps and the codes of categories as they are.
    takes_raw_columns: bool = False
    # The type of its probabilities and decision values, in which a calibration or a threshold then computes.
    score_type: str = "float64"
    # Whether a step changes the training rows, and no column; and whether it may give more columns than it gets.
    resamples: bool = False
    adds_columns: bool = False
    # For a step that expands each numeric column: the free parameters that a linear model then spends on one.
    parameters_per_number: Callable[[Params], int] | None = None
    # The worker's function that does that shared work, as module:function. Only built-in learners' are used.
    shortcut: str | None = None
    # Whether that shortcut saves less where every score must be exact to the last bit, as in an outer cell.
    is_slower_if_exact: bool = False
    # Whether it ignores the features, so that a verdict should say which methods do not beat it.
    baseline: bool = False
    # Whether it is trained elsewhere, and only its predictions are sent here.
    external: bool = False
    # Whether it fits nothing itself, and is made of a method's `members`.
    combines: bool = False
    # For a task that it cannot do: the reason and the remedy, where those are not plain.
    why_not_for: Mapping[TaskName, str] = field(default_factory=dict)
    # What a sentence calls it, where that is not its name with spaces.
    title: str | None = None
    # Among methods that are about as good, the one with the lowest is recommended: 1 for a linear model, 2 for one of
    # a few more parts, 3 for neighbours and kernels, 4 for a forest, 5 for boosting, and 6 for whatever is unknown.
    complexity: int = 6

    # Whether its default grid suits only a standardised target.
    scale_target: bool = False
    # Whether a method standardises the target unless it says otherwise, as the fit may fail in other units.
    needs_scaled_target: bool = False
    # The parameters that these fixed values leave without effect. The default grid leaves them out.
    unused: Callable[[Params], Collection[str]] = lambda fixed: ()

    # Parameters whose whole-number values cannot exceed the number of training rows, or of features.
    at_most_rows: tuple[str, ...] = ()
    at_most_features: tuple[str, ...] = ()
    # By parameter, the values with which every row gets the same score, so that no threshold can be tuned.
    constant_scores: Mapping[str, Values] = field(default_factory=dict)

    # An estimator's parameters that name a class. Users give its label, and the estimator gets its code.
    class_parameters: tuple[str, ...] = ()
    # Whether an estimator numbers the classes that it sees afresh, and only then looks up their weights.
    renumbers_classes: bool = False
    # The arguments of a step's class, from its parameters, the problem and the seed.
    step_arguments: Callable[[Params, Problem, int], Params] = lambda params, problem, seed: params

    # Whether a step looks at the targets; and whether each column that it gives is made from one column alone.
    uses_targets: bool = True
    by_column: bool = False
    # For an affine step: from the fitted step and weights on its output, the weights on its input, if there are any.
    weights_before: Callable[[Any, Floats], Floats | None] = lambda step, weights: None
    # Whether an estimator's linear score is the logarithm of a class's odds; or of the hazard, up to a constant.
    gives_log_odds: bool = False
    gives_log_hazard: bool = False

    @property
    def takes_kept(self) -> bool:
        """Whether a step is given the columns that a method keeps, as it is known to drop and mix none."""
        return not self.provider and bool(self.by_column or self.resamples or self.parameters_per_number)

    def variant(self, task: Task | TaskName) -> Variant | None:
        """The variant for a task or a task's name, or None if this learner cannot do that task."""
        task = TASKS[task] if isinstance(task, str) else task
        variant: Variant | None = getattr(self, task.variant)
        return None if task.name in self.why_not_for else variant

    def variants(self) -> list[Variant]:
        """The variants of all the tasks that it can do."""
        return [variant for task in TASKS.values() if (variant := self.variant(task))]

    def libraries_for(self, task: Task) -> tuple[str, ...]:
        """The distributions that it needs for a task."""
        variant = self.variant(task)
        return (*self.libraries, *variant.libraries) if variant else tuple(self.libraries)
