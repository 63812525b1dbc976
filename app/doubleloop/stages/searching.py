"""What a trainer is told where it makes folds and searches by itself."""

from typing import Any

from doubleloop.learners.catalogue import is_ensemble
from doubleloop.methods.columns import places_among, with_columns_named
from doubleloop.methods.spec import Method
from doubleloop.stages.base import Records, Work
from doubleloop.stages.track import Track


def searching(track: Track, records: Records, metric: str) -> Work:
    """Work, so far without cells, in which the trainer runs the track's inner loop, and scores by this metric."""
    outer, inner, table = records.loops()
    options: dict[str, Any] = {
        "method": nameless(track.method),
        "tuned_on": track.metrics[0],
        "outer": outer.model_dump(),
        "inner": inner.model_dump(),
    }
    if track.members:
        options["members"] = described_members(track, records)
    return Work([metric], options=options, table=table)


def nameless(method: Method) -> dict[str, Any]:
    """The method as JSON, without the names, which change no fit."""
    return method.model_dump(exclude={"name", "members"})


def described_members(track: Track, records: Records) -> list[dict[str, Any]]:
    """For each member: its name and method, and the places of its columns in the combination's matrix."""
    return [
        {
            "name": member.method.name,
            "method": nameless(with_columns_named(member.method, records.problem)),
            "columns": places_among(records.of_method(position).problem, records.problem),
            "keeps_out_of_fold": is_ensemble(track.method) or member.tuner is None,
        }
        for position, member in track.members.items()
    ]
