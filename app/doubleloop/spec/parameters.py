"""The name under which release 0.1.0 offered `doubleloop.plugins`."""

from doubleloop.plugins import *  # noqa: F403
from doubleloop.spec.base import Params, TaskName, is_printable  # noqa: F401

# In that release a task was its name.
Task = TaskName
