"""A Python client. It speaks only HTTP, and loads none of the server."""

from doubleloop.client.analysis import Analysis
from doubleloop.client.client import Client, Folds
from doubleloop.client.evaluation import Evaluation
from doubleloop.client.experiment import Experiment
from doubleloop.client.model import Model
from doubleloop.client.notices import DoubleloopWarning
from doubleloop.client.plot import Plot
from doubleloop.client.transport import ApiError, ClientError, Unreachable
from doubleloop.client.waiting import ExperimentFailed

__all__ = [
    "Analysis",
    "ApiError",
    "Client",
    "ClientError",
    "DoubleloopWarning",
    "Evaluation",
    "Experiment",
    "ExperimentFailed",
    "Folds",
    "Model",
    "Plot",
    "Unreachable",
]
