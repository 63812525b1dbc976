"""Choose the kind of resampling that a spec asks for, and have it fill in its defaults."""

from doubleloop.errors import Invalid
from doubleloop.resampling import RESAMPLINGS
from doubleloop.resampling.base import Asked, Loop, Resampling, refuse_repeated
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.kfold import KFold
from doubleloop.resampling.leave_out import LeaveOneOriginOut
from doubleloop.resampling.spec import SplitSpec, fields_of

_FEW_ORIGINS = range(2, 11)


def resolve(given: SplitSpec | None, loop: Loop) -> Resampling:
    """The resampling of this loop. Raises Invalid for a field that its kind does not take."""
    asked = fields_of(given)
    if loop.outer is not None:
        if "only" in asked:
            raise Invalid.at("only", "only chooses outer splits. Move it to outer.")
        asked = loop.outer.inner_defaults(asked) | asked
    # Released specs may give stratify to a kind that has no use for it.
    names = asked.keys() - {"kind", "stratify"}
    chosen = RESAMPLINGS[asked["kind"]] if "kind" in asked else (_implied(names) or _default(asked, loop))
    for name in sorted(names - chosen.model_fields.keys()):
        takers = " or ".join(f'"{kind}"' for kind, other in RESAMPLINGS.items() if name in other.model_fields)
        raise Invalid.at(name, f'{name} does not apply to "{chosen.kind}". Leave it out, or set kind to {takers}.')
    refuse_repeated("only", asked.get("only", ()))
    return chosen.resolve(asked, loop)


def _implied(names: set[str]) -> type[Resampling] | None:
    implied = [kind for kind in RESAMPLINGS.values() if kind.implied_by & names]
    fitting = [kind for kind in implied if names <= kind.model_fields.keys()]
    return next(iter(fitting or implied), None)


def _default(asked: Asked, loop: Loop) -> type[Resampling]:
    if loop.is_inner:
        return KFold
    few_origins = loop.problem.origins is not None and loop.problem.independent_count() in _FEW_ORIGINS
    return LeaveOneOriginOut if few_origins and "repeats" not in asked else Holdout
