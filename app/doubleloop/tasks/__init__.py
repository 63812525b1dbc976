"""The kinds of target. To add one, write a `Task` in a file of its own, list it here, and name it in `TaskName`."""

from doubleloop.spec.base import TaskName
from doubleloop.tasks.base import Task
from doubleloop.tasks.classification import Classification
from doubleloop.tasks.metrics.base import Metric
from doubleloop.tasks.multilabel import Multilabel
from doubleloop.tasks.regression import Regression

CLASSIFICATION, MULTILABEL, REGRESSION = Classification(), Multilabel(), Regression()

TASKS: dict[TaskName, Task] = {task.name: task for task in (CLASSIFICATION, MULTILABEL, REGRESSION)}

# For a metric's description, range and direction, which all tasks that have it share. `scoring.score` computes one.
METRICS: dict[str, Metric] = {name: metric for task in TASKS.values() for name, metric in task.metrics.items()}
