"""Bars and boxes in rows, each kind as one artist."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection

from metafs_cli.core.arrays import Floats
from metafs_cli.report.figures import lettering
from metafs_cli.report.figures.sheet import Panel
from metafs_cli.report.figures.style import INK, Look

_HALF = 0.32  # Of a row.


def rectangle(left: float, right: float, middle: float, half: float) -> list[tuple[float, float]]:
    top, bottom = middle - half, middle + half
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def bars(panel: Panel, lengths: Mapping[float, float], colors: Any, half: float = _HALF) -> None:
    """`lengths` is by row. The axis starts at zero."""
    shapes = [rectangle(0, length, row, half) for row, length in lengths.items()]
    panel.axes.add_collection(PolyCollection(shapes, facecolors=colors, linewidths=0), False)
    panel.axes.set_xlim(0, 1.04 * max(lengths.values(), default=0) or 1)


def numbered_bars(
    panel: Panel, lengths: Mapping[float, float], colors: Any, style: Callable[[float], str]
) -> None:
    """Each bar ends in its value, so the axis needs no numbers."""
    bars(panel, lengths, colors)
    labels = [f" {style(length)}" for length in lengths.values()]
    for (row, length), label in zip(lengths.items(), labels, strict=True):
        panel.axes.text(length, row, label, va="center_baseline")
    panel.x.names, panel.reserved = {}, max(map(lettering.width, labels))


def boxes(panel: Panel, samples: Sequence[tuple[Floats, Look]]) -> None:
    """Tukey's, a row for each sample; an empty sample leaves its row empty."""
    shapes, whiskers, medians, drawn = [], [], [], []
    for row, (values, look) in enumerate(samples):
        if len(values):
            (box,) = boxplot_stats(values)
            drawn.append(look)
            shapes.append(rectangle(box["q1"], box["q3"], row, _HALF))
            whiskers.append([(box["whislo"], row), (box["whishi"], row)])
            medians.append([(box["med"], row - _HALF), (box["med"], row + _HALF)])
            if len(far := box["fliers"]):
                panel.axes.plot(far, [row] * len(far), **look.point(markersize=2))
    colors, tints = [look.color for look in drawn], [look.tint(0.4) for look in drawn]
    for collection in (
        LineCollection(whiskers, colors=colors, linewidths=0.8, zorder=1),
        PolyCollection(shapes, facecolors=tints, edgecolors=colors, linewidths=0.8, zorder=2),
        LineCollection(medians, colors=INK, linewidths=1.1, zorder=3),
    ):
        panel.axes.add_collection(collection, autolim=False)
    panel.axes.update_datalim([*chain(*whiskers, *shapes)])
    panel.axes.autoscale(axis="x")
