"""A plot that the service drew."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Plot:
    """An image of some results, which shows itself in Jupyter."""

    content: bytes = field(repr=False)
    format: str
    _fetch: Callable[[str], bytes] = field(repr=False)

    def save(self, path: str | Path) -> None:
        """Write the plot to a file, in the format of the file's extension."""
        wanted = Path(path).suffix[1:].lower() or self.format
        Path(path).write_bytes(self.content if wanted == self.format else self._fetch(wanted))

    def _repr_png_(self) -> bytes | None:
        return self.content if self.format == "png" else None

    def _repr_svg_(self) -> str | None:
        return self.content.decode() if self.format == "svg" else None
