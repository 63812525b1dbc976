"""The name under which release 0.1.0 offered `doubleloop.plugins`."""

from doubleloop.plugins import *  # noqa: F403
