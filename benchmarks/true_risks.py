"""Whether mean predicted risks agree with the true ones on generated cohorts: plain, competing, and entering late.

python benchmarks/true_risks.py [STUDIES]
"""

import sys
from collections import defaultdict
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from doubleloop.arrays import Floats
from doubleloop.data.table import Column
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.abilities import why_not_followed
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable.survival_scores import RISK
from doubleloop.tasks import SURVIVAL
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.plain import Fold

ROWS = 1500
HORIZON = 5.0
# The hazards rise with time, as Weibull's of this shape.
SHAPE = 1.5
METHODS = {
    "The dummy": Method(estimator="dummy"),
    "The Cox model": Method(estimator="cox"),
    "Random forest": Method(estimator="random_forest", params={"n_estimators": 30, "min_samples_leaf": 15}),
    "Boosting": Method(estimator="gradient_boosting", params={"max_depth": 2, "min_samples_leaf": 10}),
}


def study(random: np.random.Generator, *, competing: bool, late: bool) -> tuple[Fold, Floats]:
    """A cohort to train on with new rows to test, and those rows' true risks. They stand for all, entered or not."""
    x = random.normal(size=(2 * ROWS, 3))
    of_event = 0.03 * np.exp(x @ [0.6, -0.4, 0])
    total = of_event + competing * 0.05 * np.exp(x @ [0.4, 0, 0.5])
    ends = (random.exponential(size=len(x)) / total) ** (1 / SHAPE)
    entries = late * random.uniform(-1, 4, len(x)).clip(0)
    entries[ROWS:] = 0
    leaves = entries + random.uniform(0, 15, len(x))
    status = np.where(random.uniform(size=len(x)) < of_event / total, 1, 2) * (ends <= leaves)
    y = np.column_stack([status, np.minimum(ends, leaves), entries][: 2 + late])
    columns = [Column(name, "numeric", 0, True, 0, 0) for name in "abc"]
    others = ("death",) if competing else ()
    problem = Problem(SURVIVAL, y, [], np.arange(len(y)), features=columns, horizon=HORIZON, competing=others)
    train = np.flatnonzero(entries[:ROWS] < ends[:ROWS])
    fold = Fold(problem, Features(x, 3, False), train, np.arange(ROWS, 2 * ROWS), 0, True, True, 2**30)
    return fold, (of_event / total * -np.expm1(-total * HORIZON**SHAPE))[ROWS:]


def predicted_risks(method: Method, fold: Fold) -> Floats:
    """The test rows' risks by the horizon."""
    recipe = recipe_of(resolve_method(method, [SURVIVAL], 0, 3)[0], {}, SURVIVAL, 0)
    terms = Fitter(fold, shortcuts=True, with_probabilities=True).block([recipe])(recipe).output.row_terms
    assert terms is not None
    return terms[:, RISK]


def main(studies: int) -> None:
    """Print each method's largest error over the designs that it takes, as docs/evidence.md quotes it."""
    errors = defaultdict(list)
    for competing, late in product((False, True), repeat=2):
        drawn = [study(np.random.default_rng(seed), competing=competing, late=late) for seed in range(studies)]
        for title, method in METHODS.items():
            if not why_not_followed(method.estimator, drawn[0][0].problem):
                errors[title].append(np.mean([predicted_risks(method, fold) - risks for fold, risks in drawn]))
    for title, by_design in errors.items():
        print(f"| {title} | {len(by_design)} | {max(by_design, key=abs):+.3f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
