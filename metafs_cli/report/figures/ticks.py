"""Round numbers for an axis, as many as have room."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, floor, log10

from matplotlib.ticker import MaxNLocator

from metafs_cli.report.figures.lettering import width

Ticks = dict[float, str]

OVERHANG = 8.0
"""How far a label may reach beyond the end of its axis, in points."""


def share(value: float, low: float, high: float, log: bool) -> float:
    """How far along the axis the value lies."""
    return log10(value / low) / log10(high / low) if log else (value - low) / (high - low)


def choose_ticks(
    low: float, high: float, length: float, *, log: bool, whole: bool, upright: bool
) -> Ticks:
    ticks: Ticks = {}
    for candidates in _logarithmic(low, high) if log else _linear(low, high, whole):
        ticks, spans = {}, []
        for value, label in candidates.items():
            middle = length * share(value, low, high, log)
            half = 4 if upright else width(label) / 2
            if max(0, half - OVERHANG) - 1e-6 <= min(middle, length - middle):
                ticks[value] = label
                spans.append((middle - half, middle + half))
        if all(following - end >= 7 for (_, end), (following, _) in pairwise(spans)):
            break
    return ticks


def _linear(low: float, high: float, whole: bool) -> Iterator[Ticks]:
    for bins in (7, 5, 4, 3, 2, 1):
        values = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
        places = max(0, -floor(log10(values[1] - values[0]) + 1e-6))
        yield {value: f"{value:z,.{places}f}" if value else "0" for value in values}


def _logarithmic(low: float, high: float) -> Iterator[Ticks]:
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    choices = [((1, 3), 1), *(((1,), stride) for stride in (1, 2, 3, 4))]
    for multiples, stride in choices:
        yield {
            (value := multiple * 10.0**power): f"{value:,.{max(0, -power)}f}"
            for power in powers[::stride]
            for multiple in multiples
        }
