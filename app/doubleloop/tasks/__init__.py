"""The kinds of target. To add one, write a `Task` in a file of its own, list it here, and name it in `TaskName`."""

from doubleloop.spec.base import TaskName
from doubleloop.tasks.base import Task
from doubleloop.tasks.classification import Classification
from doubleloop.tasks.metrics.base import Metric
from doubleloop.tasks.multilabel import Multilabel
from doubleloop.tasks.regression import Regression
from doubleloop.tasks.survival import Survival

CLASSIFICATION = Classification()
MULTILABEL = Multilabel()
REGRESSION = Regression()
SURVIVAL = Survival()

TASKS: dict[TaskName, Task] = {task.name: task for task in (CLASSIFICATION, MULTILABEL, REGRESSION, SURVIVAL)}

# For a metric's description, range and direction, which all tasks that have it share. `scoring.score` computes one.
METRICS: dict[str, Metric] = {}
for _task in TASKS.values():
    for _name, _metric in _task.metrics.items():
        METRICS.setdefault(_name, _metric)
