"""A Python client. It speaks only HTTP, and loads none of the server."""

from doubleloop.client.client import Client, Folds
from doubleloop.client.experiment import Experiment, ExperimentFailed, Plot
from doubleloop.client.transport import ApiError, ClientError, Unreachable

__all__ = ["ApiError", "Client", "ClientError", "Experiment", "ExperimentFailed", "Folds", "Plot", "Unreachable"]
