"""How rows are divided into splits and folds. To add a kind, write a `Resampling` in a file, and list it here."""

from doubleloop.resampling.base import Resampling
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.kfold import KFold
from doubleloop.resampling.leave_out import LeaveOneOriginOut, LeaveOneOut
from doubleloop.resampling.predefined import Predefined
from doubleloop.resampling.time_series import TimeSeries

RESAMPLINGS: dict[str, type[Resampling]] = {
    resampling.kind: resampling
    for resampling in (Holdout, KFold, LeaveOneOriginOut, LeaveOneOut, Predefined, TimeSeries)
}
