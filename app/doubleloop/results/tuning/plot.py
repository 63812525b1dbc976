"""The plot of inner scores: as a surface over a grid, or as the course of a search in rounds."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from doubleloop.rendering.figures import panel_grid
from doubleloop.results.base import Plot
from doubleloop.results.drawing import MOST_PANELS, Drawing, check_count, left_out
from doubleloop.results.tuning.search import Search, draw_search, searches_of
from doubleloop.results.tuning.surface import Surface, draw_surface, surface_of
from doubleloop.results.tuning.tuned import OF_TUNING, TuningOptions, tuned_tracks
from doubleloop.results.view import TrackView, View


def _tuning(view: View, options: TuningOptions) -> Drawing:
    options.check(view)
    panels: list[Surface | Search] = []
    lacking = []
    for track in tuned_tracks(view):
        if of_track := _panels(view, track):
            panels += of_track
        else:
            lacking.append(track.title)
    check_count(len(panels), MOST_PANELS, "tuned methods with finished cells")
    return Drawing(partial(_draw, panels=panels), left_out(lacking, "inner scores to show"))


def _panels(view: View, track: TrackView) -> Sequence[Surface | Search]:
    if same_for_all := track.track.fixed_proposals:
        surface = surface_of(view, track, same_for_all.candidates)
        return [surface] if surface else []
    assert track.track.tuner is not None
    return searches_of(view, track, track.track.tuner)


def _draw(figure: Figure, panels: Sequence[Surface | Search]) -> None:
    for axes, panel in zip(panel_grid(figure, [panel.title for panel in panels], 3.7, 3.0), panels, strict=True):
        if isinstance(panel, Surface):
            draw_surface(figure, axes, panel)
        else:
            draw_search(axes, panel)
    surfaces = [panel for panel in panels if isinstance(panel, Surface)]
    notes = []
    if surfaces:
        notes.append("Mean over splits and folds. Circles with a number: how many splits chose that.")
    if any(np.isnan(surface.means).any() for surface in surfaces):
        notes.append("Gaps: not tried, unfinished or failed.")
    if len(surfaces) < len(panels):
        notes.append("Points: a candidate on one split, darker in later rounds. Rings: chosen. Lines: a split's best.")
    figure.supxlabel("\n".join(notes), fontsize=8)


TUNING_PLOT = Plot(
    id="tuning",
    title="Tuning surfaces",
    description=(
        "The inner score as a curve or a heat map, with the choices marked. Past two parameters, the others are at "
        "their best. For a Bayesian search or halving, it shows every split's candidates by round and by each "
        "parameter."
    ),
    options=TuningOptions,
    heeds=OF_TUNING,
    build=_tuning,
)
