"""How figures look, and each optimizer's look in all of them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import cycle, repeat
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.colors import to_rgb

INK, QUIET, FAINT = "#1c2128", "#59636e", "#e6e9ed"
FONT = "DejaVu Sans"  # It ships with matplotlib, so figures are alike on every machine.
TEXT_SIZE = 7.0

_SETTINGS: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": TEXT_SIZE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "text.color": INK,
    "pdf.fonttype": 42,
    "axes.edgecolor": QUIET,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.2,
    "lines.markeredgewidth": 0.8,
}

# Okabe and Ito's, with a wine red for their yellow, which is too pale on white.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#882255")
_MARKERS = "osD^vPX<>"  # One more than the colours, so that 72 pairs differ.
_DASHES = ("-", "--", ":", "-.")


class Look(NamedTuple):
    """Keywords of a matplotlib line."""

    color: str
    marker: str = ""
    linestyle: str = "-"

    def line(self, **more: Any) -> dict[str, Any]:
        return self._asdict() | more

    def point(self, **more: Any) -> dict[str, Any]:
        return self.line(linestyle="", **more)

    def tint(self, strength: float) -> tuple[float, float, float]:
        red, green, blue = (1 - strength * (1 - part) for part in to_rgb(self.color))
        return red, green, blue


def own_style() -> AbstractContextManager[None]:
    """Our settings, and none from the user's matplotlibrc."""
    return matplotlib.style.context(["default", _SETTINGS])


def looks(optimizers: Sequence[str]) -> dict[str, Look]:
    """By place in the experiment, so one without results shifts no other's look."""
    dashes = cycle(each for dash in _DASHES for each in repeat(dash, len(_COLORS)))
    return dict(zip(optimizers, map(Look, cycle(_COLORS), cycle(_MARKERS), dashes), strict=False))
