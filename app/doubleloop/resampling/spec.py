"""One loop's splits as a spec holds them, and the way between that and a `Resampling`."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, create_model

from doubleloop.resampling import RESAMPLINGS
from doubleloop.resampling.base import Asked, Resampling
from doubleloop.spec.base import Request
from doubleloop.spec.kinds import optional_fields

_RELEASED_ORDER = ("kind", "folds", "repeats", "test_fraction", "stratify", "column", "test", "splits", "only")


def _optional_fields() -> dict[str, Any]:
    fields = {"kind": (Literal[tuple(RESAMPLINGS)] | None, None), **optional_fields(RESAMPLINGS.values())}
    return {name: fields[name] for name in (*_RELEASED_ORDER, *fields)}


if TYPE_CHECKING:

    class _Fields(BaseModel):
        def __getattr__(self, name: str) -> Any: ...

else:
    _Fields = create_model("_Fields", __base__=Request, **_optional_fields())


class SplitSpec(_Fields):
    """How one loop divides its rows."""


def fields_of(spec: SplitSpec | None) -> Asked:
    """The fields that are not None."""
    return {name: value for name, value in spec or () if value is not None}


def load(spec: SplitSpec) -> Resampling:
    """The resampling of a spec whose defaults are filled in, as a stored one's are."""
    return RESAMPLINGS[spec.kind].of(fields_of(spec))


def dump(resampling: Resampling) -> SplitSpec:
    """The spec to store, which can be submitted again as it is."""
    return SplitSpec(kind=resampling.kind, **dict(resampling))
