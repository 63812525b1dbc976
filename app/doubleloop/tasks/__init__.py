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
METRICS: dict[str, Metric] = {
    name: next(task.metrics[name] for task in TASKS.values() if name in task.metrics)
    for each in TASKS.values()
    for name in each.metrics
}
