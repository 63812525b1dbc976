"""One request object for several kinds, each of which has fields of its own."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field


def optional_fields(kinds: Iterable[type[BaseModel]]) -> dict[str, Any]:
    """Every field of every kind, made optional, for `create_model`. Kinds that share a name must agree on its type."""
    fields: dict[str, Any] = {}
    for kind in kinds:
        for name, info in kind.model_fields.items():
            fields.setdefault(name, (info.rebuild_annotation() | None, Field(None, description=info.description)))
    return fields
