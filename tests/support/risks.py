"""Fixed risk scores: as pools of predictions, and as methods of a running service."""

import numpy as np
import pandas as pd
from scipy.special import expit

from doubleloop.inference import pooling
from doubleloop.tasks.outputs import Output
from support.data import problem_of

# For a table whose first two features are the risks.
GIVEN = [{"name": name, "estimator": "given_risk", "params": {"column": index}} for index, name in enumerate("ab")]


def pool_of(y, risk, groups=None, repeats=1):
    """Every row's risk of class 1, from each of so many splits."""
    problem = problem_of(np.asarray(y, int), groups, positive=1)
    output = Output((risk >= 0.5).astype(int), None, np.column_stack([1 - risk, risk]))
    return pooling.Pool(problem, [pooling.Tested(n, problem.rows, output, np.full(2, 0.5)) for n in range(repeats)])


def risks_at(sizes, seed=0):
    """Clinics of these sizes, with the true risk a and a noisy one b."""
    random = np.random.RandomState(seed)
    logit, noise = random.normal(0, 1.5, (2, sum(sizes)))
    frame = pd.DataFrame({"a": expit(logit), "b": expit(logit + noise)}).round(6)
    clinic = np.repeat([f"c{index:03}" for index in range(len(sizes))], sizes)
    return frame.assign(y=(random.random(len(frame)) < frame.a).astype(int), clinic=clinic)


def recordings():
    """Sixty patients, each with one label and three recordings."""
    frame = risks_at([3] * 60)
    frame = frame.assign(y=frame.groupby("clinic").y.transform("first"))
    return frame.assign(ward=np.repeat(["east", "west"], 90))


def ends(row, name="ci"):
    return row[f"{name}_low"], row[f"{name}_high"]
