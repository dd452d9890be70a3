"""A grid of panels, laid out by arithmetic in points.

Matplotlib's layout engines draw a figure several times over, and its axes make five artists for
each tick. Together they would be most of a report's time, so panels get their labels here.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from metafs_cli.report.figures import lettering
from metafs_cli.report.figures.lettering import LINE
from metafs_cli.report.figures.plate import DPI
from metafs_cli.report.figures.style import FAINT, QUIET
from metafs_cli.report.figures.ticks import OVERHANG, Ticks, choose_ticks, share

PAGE = 504.0
"""Seven inches: a journal's two columns."""
EDGE = 4.0

_BAND = "#f4f6f8"
_SINGLE = 340.0
_GAP = 2 * OVERHANG + 3
_TICK = 2.5
_PAD = 5.0
_TITLE_SIZE = 8.0
_SWATCH = 20.0
_LOG_FROM = 30  # Values whose largest is so many times their least get a logarithmic axis.


@dataclass
class Scale:
    """One axis of a panel."""

    label: str = ""
    names: Ticks | None = None
    """In place of numbers."""
    whole: bool = False
    log: bool = False
    ticks: Ticks = field(default_factory=dict)


@dataclass
class Panel:
    axes: Axes
    title: str
    subtitle: str
    height: float
    x: Scale
    y: Scale
    grid: str = "y"
    framed: bool = True
    banded: bool = False
    """Shaded rows lead the eye from names that stand further to the left."""
    reserved: float = 0.0
    """Points at the right that the data leave free for labels."""
    below: dict[str, Callable[[float], str]] = field(default_factory=dict)
    """Lines of text under the axis: by name, a function of each tick's value."""

    def log_if_wide(self, axis: str, values: Iterable[float]) -> None:
        known = list(values)
        if known and 0 < _LOG_FROM * min(known) < max(known):
            (self.axes.set_xscale if axis == "x" else self.axes.set_yscale)("log")
            (self.x if axis == "x" else self.y).log = True


class Sheet:
    def __init__(self, count: int, *, most_columns: int = 3, width: float | None = None) -> None:
        self.columns = 2 if count == 4 and most_columns > 1 else max(1, min(count, most_columns))
        self.width = width or (PAGE if self.columns > 1 else _SINGLE)
        self.figure = Figure(dpi=DPI)
        self.panels: list[Panel] = []
        self.legend: Mapping[str, dict[str, Any]] = {}
        """By label, the keywords of a line."""
        # From the top left corner, since the height is known last.
        self._origin = Affine2D()
        self._points = self._origin + self.figure.dpi_scale_trans

    def panel(
        self, title: str, subtitle: str = "", *, x: str = "", y: str = "", height: float = 0
    ) -> Panel:
        axes = self.figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        height = height or {1: 170, 2: 140}.get(self.columns, 110)
        self.panels.append(Panel(axes, title, subtitle, height, Scale(x), Scale(y)))
        return self.panels[-1]

    def rows(
        self, names: Sequence[str], title: str, subtitle: str = "", *, x: str, shared: bool = False
    ) -> Panel:
        """A panel with a row for each name, from 0 at the top. `shared` names are written once."""
        labels = lettering.fit_all(names, 120 if shared else 200 / (self.columns + 0.4))
        pitch = max([min(20.0, 90 / len(names)), *(lettering.height(text) + 1 for text in labels)])
        repeated = shared and len(self.panels) % self.columns
        panel = self.panel(title, subtitle, x=x, height=pitch * len(names))
        panel.y.names = {} if repeated else dict(enumerate(labels))
        panel.axes.set_ylim(len(names) - 0.5, -0.5)
        panel.grid, panel.banded = "x", shared and self.columns > 1 and len(names) > 4
        return panel

    @property
    def texts(self) -> list[Text]:
        return [*self.figure.texts, *(text for panel in self.panels for text in panel.axes.texts)]

    def arrange(self) -> None:
        """Size the figure, place its panels and label them."""
        for panel in self.panels:
            panel.y.ticks = _ticks(panel.y, panel.axes.get_ylim(), panel.height, upright=True)
        margins = [
            max(map(_left_margin, self.panels[column :: self.columns]))
            for column in range(self.columns)
        ]
        width = (self.width - EDGE - sum(margins)) / self.columns - _GAP + OVERHANG / self.columns
        top, boxes = self._draw_legend(), []
        for start in range(0, len(self.panels), self.columns):
            row, left = self.panels[start : start + self.columns], EDGE
            top += max(_heading_height(panel, width) for panel in row)
            bottom = top
            for panel, margin in zip(row, margins, strict=False):
                boxes.append((left + margin, top, width - panel.reserved, panel.height))
                self._draw_heading(panel, left + margin, top, width)
                self._draw_y(panel, left, left + margin, top, width)
                bottom = max(bottom, self._draw_x(panel, left + margin, top, width))
                left += margin + width + _GAP
            top = bottom + 12
        total = top - 12 + EDGE
        self.figure.set_size_inches(self.width / 72, total / 72)
        self._origin.scale(1, -1).translate(0, total).scale(1 / 72)
        for panel, (left, top, width, height) in zip(self.panels, boxes, strict=True):
            bottom = 1 - (top + height) / total
            panel.axes.set_position((left / self.width, bottom, width / self.width, height / total))

    def _write(self, x: float, y: float, text: str, ha: str, va: str, **style: Any) -> None:
        if text:
            self.figure.text(x, y, text, ha=ha, va=va, transform=self._points, **style)

    def _rule(self, lines: list[Any], color: str, zorder: float = 1, **style: Any) -> None:
        style = {"linewidths": 0.6, "capstyle": "projecting", "zorder": zorder, **style}
        self.figure.add_artist(LineCollection(lines, colors=color, transform=self._points, **style))

    def _draw_legend(self) -> float:
        """Return where the panels may start."""
        if not self.legend:
            return EDGE
        labels = lettering.fit_all(self.legend, 135)
        cell = _SWATCH + max(map(lettering.width, labels)) + 12
        pitch = max(map(lettering.height, labels)) + 2
        across = int((self.width - 2 * EDGE) // cell)
        for place, (label, style) in enumerate(zip(labels, self.legend.values(), strict=True)):
            x, y = EDGE + place % across * cell, EDGE + (place // across + 0.5) * pitch
            xs = [x, x + _SWATCH / 2 - 1.5, x + _SWATCH - 3]
            self.figure.add_artist(
                Line2D(xs, [y] * 3, transform=self._points, markevery=[1], **style)
            )
            self._write(x + _SWATCH, y, label, "left", _middle(label))
        return EDGE + ceil(len(labels) / across) * pitch + 7

    def _draw_heading(self, panel: Panel, left: float, top: float, width: float) -> None:
        title, subtitle = _heading(panel, width)
        self._write(left, top - 4, subtitle, "left", "bottom", color=QUIET)
        baseline = top - 5 - lettering.height(subtitle)
        self._write(left, baseline, title, "left", "bottom", size=_TITLE_SIZE)

    def _draw_y(self, panel: Panel, edge: float, left: float, top: float, width: float) -> None:
        low, high = panel.axes.get_ylim()
        ys = [top + panel.height * (1 - share(v, low, high, panel.y.log)) for v in panel.y.ticks]
        for y, label in zip(ys, panel.y.ticks.values(), strict=True):
            self._write(left - _PAD, y, label, "right", _middle(label))
        self._write(edge, top + panel.height / 2, panel.y.label, "left", "center", rotation=90)
        if panel.framed:
            marks = [[(left - _TICK, y), (left, y)] for y in ys]
            self._rule([[(left, top), (left, top + panel.height)], *marks], QUIET)
        if panel.banded:
            pitch = panel.height / abs(high - low)
            middles = np.arange(top + pitch / 2, top + panel.height, 2 * pitch)
            bands = [[(left, y), (left + width, y)] for y in middles]
            self._rule(bands, _BAND, -2, linewidths=pitch, capstyle="butt")
        if "y" in panel.grid:
            self._rule([[(left, y), (left + width, y)] for y in ys], FAINT, -1)

    def _draw_x(self, panel: Panel, left: float, top: float, width: float) -> float:
        """Return where its labels end."""
        low, high = panel.axes.get_xlim()
        ticks = _ticks(panel.x, (low, high), width, upright=False)
        xs = [left + width * share(value, low, high, panel.x.log) for value in ticks]
        base, labels = top + panel.height, list(ticks.values())
        if panel.framed:
            marks = [[(x, base), (x, base + _TICK)] for x in xs]
            self._rule([[(left, base), (left + width, base)], *marks], QUIET)
        if "x" in panel.grid:
            self._rule([[(x, top), (x, base)] for x in xs], FAINT, -1)
        room = width / max(1, len(labels)) - 3
        turned = bool(panel.x.names) and max(map(lettering.width, labels)) > room
        for x, label in zip(xs, labels, strict=True):
            self._write(x, base + _PAD, label, "center", "top", rotation=90 * turned)
        base += _PAD + max(map(lettering.width if turned else lettering.height, labels), default=0)
        label = lettering.fit(panel.x.label, width + 2 * OVERHANG, 3)
        self._write(left + width / 2, base + 3, label, "center", "top")
        base += 3 + lettering.height(label)
        for name, describe in panel.below.items():
            self._write(left - OVERHANG - 2, base + 2, name, "right", "top", color=QUIET)
            for x, value in zip(xs, ticks, strict=True):
                self._write(x, base + 2, describe(value), "center", "top", color=QUIET)
            base += LINE
        return base


def _ticks(scale: Scale, limits: tuple[float, float], length: float, *, upright: bool) -> Ticks:
    if scale.names is not None:
        return scale.names
    return choose_ticks(*limits, length, log=scale.log, whole=scale.whole, upright=upright)


def _middle(label: str) -> str:
    """The alignment that looks centred."""
    return "center" if "\n" in label else "center_baseline"


def _left_margin(panel: Panel) -> float:
    widths = [lettering.width(label) + _PAD for label in panel.y.ticks.values()]
    axis = max(widths, default=0) + (lettering.height(panel.y.label) + 4 if panel.y.label else 0)
    return max([axis, *(lettering.width(name) + OVERHANG + 2 for name in panel.below)])


def _heading(panel: Panel, width: float) -> tuple[str, str]:
    room = width + OVERHANG
    return lettering.fit(panel.title, room, 3, _TITLE_SIZE), lettering.fit(panel.subtitle, room, 3)


def _heading_height(panel: Panel, width: float) -> float:
    title, subtitle = map(lettering.height, _heading(panel, width))
    return 1.15 * title + subtitle + 5
