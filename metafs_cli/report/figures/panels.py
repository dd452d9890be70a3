"""A panel and its rows' names, which matplotlib's own classes would take longer to place."""

from collections.abc import Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.markers import TICKLEFT
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

from metafs_cli.core.arrays import Floats


class Panel(Axes):
    """Its labels are measured once, although the layout asks twice.

    The number of its ticks is fixed, so the labels need the same room at any size of the panel.
    """

    _margins: Floats | None = None

    def get_tightbbox(self, renderer: Any = None, **named: Any) -> Bbox | None:
        if not named.get("for_layout_only"):
            return super().get_tightbbox(renderer, **named)
        if self._margins is None:
            drawn = (*self.texts, *self.lines, *self.artists)
            outside = [each for each in drawn if not each.get_clip_on()]
            outside += [*self.child_axes, *filter(None, [self.get_legend()])]
            box = super().get_tightbbox(renderer, bbox_extra_artists=outside, **named)
            self._margins = (box or self.bbox).get_points() - self.bbox.get_points()
        return Bbox(self.bbox.get_points() + self._margins)


class RowNames(Artist):
    """They look like labelled ticks at 0, 1, 2 and so on. Each real tick would be five artists."""

    def __init__(self, axes: Axes, names: Sequence[str]) -> None:
        super().__init__()
        self.set_clip_on(False)
        size, edge = rcParams["ytick.major.size"], axes.get_yaxis_transform()
        gap = (size + rcParams["ytick.major.pad"]) / 72
        beside = edge + ScaledTranslation(-gap, 0, axes.figure.dpi_scale_trans)
        style: dict[str, Any] = {"ha": "right", "va": "center_baseline", "transform": beside}
        self._names = [Text(0, row, name, **style) for row, name in enumerate(names)]
        self._marks = Line2D([0] * len(names), range(len(names)), linestyle="", transform=edge)
        self._marks.set(marker=TICKLEFT, markersize=size, color=rcParams["ytick.color"])
        self._marks.set_markeredgewidth(rcParams["ytick.major.width"])
        for each in self.get_children():
            each.set_figure(axes.figure)

    def get_children(self) -> list[Artist]:
        return [self._marks, *self._names]

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        return Bbox.union([name.get_window_extent(renderer) for name in self._names])

    def draw(self, renderer: RendererBase) -> None:
        for each in self.get_children():
            each.draw(renderer)
