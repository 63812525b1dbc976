"""Which pairs of methods measure what other columns add to the kept ones."""

from collections.abc import Sequence

from doubleloop.learners.catalogue import complexity_of
from doubleloop.methods.columns import predictors_of
from doubleloop.methods.members import default_members
from doubleloop.methods.spec import Method
from doubleloop.tasks.problem import Problem

NO_METHOD_ALONE = (
    "No gain is measured, as no method has the kept columns alone. Give keep to the whole experiment, which adds one."
)


def adding_methods(methods: Sequence[Method], problem: Problem) -> list[int]:
    """The positions of the methods that keep some columns, and see others too."""
    return [
        position
        for position, method in enumerate(methods)
        if method.keep and predictors_of(method, problem) > set(problem.columns_in(method.keep))
    ]


def gain_pairs(methods: Sequence[Method], problem: Problem) -> dict[int, int]:
    """By the position of a method that adds to its kept columns, that of the method on those alone."""
    pairs = {}
    for position in adding_methods(methods, problem):
        method = methods[position]
        kept = set(problem.columns_in(method.keep))
        alone = [
            each
            for each in default_members(methods)
            if each.strata == method.strata and not each.confounds and predictors_of(each, problem) == kept
        ]
        if alone:
            # With another estimator, or a penalty on only one side, the gain is partly not the columns'.
            closest = min(alone, key=lambda each: (each.estimator != method.estimator, not each.keep))
            pairs[position] = methods.index(closest)
    alike = {one: other for one, other in pairs.items() if methods[one].estimator == methods[other].estimator}
    return {one: other for one, other in pairs.items() if one in alike or other not in alike.values()}


def complexities_of(methods: Sequence[Method], problem: Problem) -> list[int]:
    """How hard each method is to understand. One on the kept columns alone is simpler than its like with more."""
    alone = gain_pairs(methods, problem).values()
    return [2 * complexity_of(method) - int(position in alone) for position, method in enumerate(methods)]
