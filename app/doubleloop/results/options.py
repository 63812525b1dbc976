"""The options that results take beside their filters. A result declares its own by subclassing `Options`."""

from pydantic import Field
from typing_extensions import override

from doubleloop.results.grouping import groupings
from doubleloop.results.shown_classes import shown_classes
from doubleloop.results.view import View
from doubleloop.spec.base import ColumnName, Request


class Options(Request):
    """The options of a result. Each field becomes a query parameter, and its `title` a label on the dashboard."""

    # They arrive as the text of a query.
    model_config = Request.model_config | {"strict": False}

    def check(self, view: View) -> None:
        """Raises Invalid if an option names what the view lacks. It reads no cell, and so suits a running job."""

    def without_effect(self, view: View) -> list[str]:
        """The names of the options that are given, but change nothing for this view."""
        return []


class GroupOptions(Options):
    """The options of a result that can be divided by a column."""

    by: str | None = Field(None, title="Group by", description="The column to group by. Default: the origin.")

    @override
    def check(self, view: View) -> None:
        super().check(view)
        if self.by is not None:
            groupings(view, self.by)


class ClassOptions(Options):
    """The options of a result that sets one class against the rest."""

    label: ColumnName | None = Field(None, title="Class", description="The class to show. Default: the positive one.")

    @override
    def check(self, view: View) -> None:
        super().check(view)
        if self.label is not None:
            shown_classes(view, self.label)


class ClassAndGroupOptions(GroupOptions, ClassOptions):
    """The options of a result that shows one class, and can be divided by a column."""
