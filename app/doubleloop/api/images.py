"""What every route that draws a plot takes and gives."""

from pydantic import Field

from doubleloop.api.common import Parameters
from doubleloop.rendering.figures import DEFAULT_DPI, Look
from doubleloop.spec.base import Name

IMAGES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}


class ImageQuery(Parameters):
    """A plot's title, size and resolution."""

    title: Name | None = None
    width: float | None = Field(None, ge=2, le=40, description="In inches.")
    height: float | None = Field(None, ge=1.5, le=40, description="In inches.")
    dpi: int = Field(DEFAULT_DPI, ge=50, le=1200)

    def look(self) -> Look:
        """These options, as the drawing takes them."""
        return Look(self.title, self.width, self.height, self.dpi)
