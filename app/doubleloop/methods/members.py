"""The members of `best_of` and `ensemble`: which they are by default, and which may be named."""

from collections.abc import Iterator, Sequence

from doubleloop.errors import Fault, Invalid, listed, quoted, unknown
from doubleloop.learners import catalogue
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.spec.base import Notice

_FOR_PROBABILITIES = '"calibration": {"probabilities_only": true}'


def resolve_members(
    method: Method, methods: Sequence[Method], *, has_classes: bool
) -> tuple[list[str] | None, list[Notice]]:
    """The names of the method's members, or None if it is no combination; and any warning. Raises Invalid."""
    if not _is_combination(method):
        return None, []
    needs_probabilities = has_classes and catalogue.is_ensemble(method)
    if method.members:
        if faults := list(_faults(method.members, methods, needs_probabilities=needs_probabilities)):
            raise Invalid(*faults)
        return method.members, []
    candidates = default_members(methods)
    lacking = [each.name for each in candidates if needs_probabilities and not _gives_probabilities(each)]
    members = [each.name or "" for each in candidates if each.name not in lacking]
    remedy = f"An ensemble averages probabilities. For those, give a method {_FOR_PROBABILITIES}."
    if not members:
        advice = remedy if lacking else "Add methods that are trained here, other than a dummy."
        raise Invalid.at("members", f"{method.estimator} has no method to combine. {advice}")
    if lacking:
        return members, [Notice(code="members_left_out", message=f"It leaves out {listed(lacking)}. {remedy}")]
    return members, []


def default_members(methods: Sequence[Method]) -> list[Method]:
    """The methods that are trained here, other than dummies and combinations."""
    trained = (each for each in methods if not (catalogue.is_external(each) or _is_combination(each)))
    return [each for each in trained if not catalogue.is_baseline(each)]


def member_positions(method: Method, methods: Sequence[ResolvedMethod]) -> list[int]:
    """The position of each of the method's members among these methods."""
    names = [each.name for each in methods]
    return [names.index(name) for name in method.members or ()]


def _faults(names: Sequence[str], methods: Sequence[Method], *, needs_probabilities: bool) -> Iterator[Fault]:
    by_name = {each.name or "": each for each in methods}
    for index, name in enumerate(names):
        path = ("members", index)
        if name not in by_name:
            yield Fault(path, unknown("method", name, by_name))
        elif name in names[:index]:
            yield Fault(path, f"{quoted(name)} is listed twice. Keep one.")
        elif catalogue.is_external(by_name[name]):
            yield Fault(path, f"{quoted(name)} is trained elsewhere, so it has no inner loop here. Leave it out.")
        elif _is_combination(by_name[name]):
            yield Fault(path, f"{quoted(name)} is itself made of other methods. List its members instead.")
        elif needs_probabilities and not _gives_probabilities(by_name[name]):
            cause = f"An ensemble averages probabilities, and {quoted(name)} gives none."
            yield Fault(path, f"{cause} Give it {_FOR_PROBABILITIES}, or leave it out.")


def _is_combination(method: Method) -> bool:
    learner = catalogue.estimators().get(method.estimator)
    return learner is not None and learner.combines


def _gives_probabilities(method: Method) -> bool:
    return bool(method.calibration or catalogue.estimators()[method.estimator].probabilities)
