"""Figures as grids of panels, split into pages, and their files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from metafs_cli.report.figures.files import DPI, Canvas, as_pdf
from metafs_cli.report.figures.panels import Panel, RowNames
from metafs_cli.report.figures.rendered import Rendered
from metafs_cli.report.figures.style import labels

WIDTH, HEIGHT = 7.0, 8.5
"""The size of a journal's page in inches, with room for a caption."""

_LOG_FROM = 30  # An axis is logarithmic if the largest value is this many times the smallest.

Item = TypeVar("Item")
Legend = Mapping[str, dict[str, Any]]
"""The matplotlib keywords of each label's line."""


class Chart(NamedTuple):
    """One page of a figure. Draw and render it within `own_style`."""

    name: str
    """The stem of its files. It never contains text from a user."""
    title: str
    caption: str
    figure: Figure

    def render(self, *, images: bool = True) -> Rendered:
        """Make the files. Without `images`, both PNG files are empty."""
        canvas = Canvas(self.figure)
        _lay_out(self.figure)
        files = canvas.files() if images else (b"", as_pdf(self.figure), b"")
        return Rendered(self.name, self.title, self.caption, self.figure.get_figwidth(), *files)


def _lay_out(figure: Figure) -> None:
    """Place the panels once, for all files."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not axis.get_label_text():
            # Otherwise every tick would be measured again to find a place for the empty label.
            axis.set_label_coords(0.5, 0.5)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


Charts = Iterator[Chart | str]
"""An item is a chart, or a sentence that says why an expected figure cannot be drawn."""


def grid(
    panels: int,
    *,
    columns: int = 3,
    height: float = 2.2,
    legend: Legend | None = None,
    rows: Sequence[str] = (),
    wide: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Make a grid of panels, each `height` inches high, with a row for each name in `rows`."""
    columns = min(panels, columns)
    lines, width = ceil(panels / columns), WIDTH if columns > 1 or wide else 0.7 * WIDTH
    size = (width, min(HEIGHT, lines * height + _legend_shape(legend, width)[1]))
    figure = Figure(size, dpi=DPI, layout="constrained")
    places = figure.add_gridspec(lines, columns)
    axes = [figure.add_subplot(places[place], axes_class=Panel) for place in range(panels)]
    for place, each in enumerate(axes):
        each.locator_params(nbins=5 if columns < 3 else 4)
        if rows:
            name_rows(each, rows, written=not place % columns)
    if legend:
        handles = [Line2D([], [], **style) for style in legend.values()]
        # A space keeps a name that starts with an underscore, which matplotlib would drop.
        names = [f" {name}" for name in labels(legend, 36)]
        across = _legend_shape(legend, width)[0]
        figure.legend(handles, names, loc="outside upper left", ncols=across, handletextpad=0.3)
    return figure, axes


def pages(
    name: str,
    title: str,
    caption: str,
    items: Sequence[Item],
    draw: Callable[[Axes, Item], object],
    *,
    columns: int = 3,
    height: float = 2.2,
    legend: Legend | None = None,
    rows: Sequence[str] = (),
    wide: bool = False,
) -> Iterator[Chart]:
    """Draw a panel for each item, on the fewest pages. The second page is called `name-2`."""
    columns = min(columns, 2) if len(items) == 4 else columns
    height = rows_height(rows) if rows else height
    most = max(1, int((HEIGHT - _legend_shape(legend, WIDTH)[1]) / height))
    lines = ceil(len(items) / columns)
    total = ceil(lines / most)
    for page in range(total):
        size = ceil(lines / total) * columns
        own = items[page * size : (page + 1) * size]
        figure, axes = grid(
            len(own), columns=columns, height=height, legend=legend, rows=rows, wide=wide
        )
        for each, item in zip(axes, own, strict=True):
            draw(each, item)
        heading = f"{title} ({page + 1} of {total})" if total > 1 else title
        yield Chart(f"{name}-{page + 1}" if page else name, heading, caption, figure)


def name_rows(axes: Axes, names: Sequence[str], *, written: bool = True, width: int = 24) -> None:
    """Give the panel a row for each name, from 0 at the top."""
    axes.set_yticks([])
    if written and names:
        axes.add_artist(RowNames(axes, labels(names, width)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    # Shading helps to follow a row from its name in a panel further to the left.
    if len(names) > 4:
        bands = [
            [(0, y), (1, y), (1, y + 1), (0, y + 1)] for y in np.arange(0, len(names), 2) - 0.5
        ]
        shading = PolyCollection(bands, facecolors="#eceff2", zorder=0)
        shading.set_transform(axes.get_yaxis_transform())
        axes.add_collection(shading, autolim=False)


def bars(axes: Axes, lengths: Iterable[float], colors: str | Sequence[str]) -> None:
    """Draw a bar in each row. They are one artist, whereas `barh` makes one for each bar."""
    corners = [
        [(0, row - 0.4), (length, row - 0.4), (length, row + 0.4), (0, row + 0.4)]
        for row, length in enumerate(np.nan_to_num([*lengths]))
    ]
    drawn = PolyCollection(corners, facecolors=colors)
    drawn.sticky_edges.x.append(0)
    axes.add_collection(drawn)
    axes.autoscale_view()


def label_bars(axes: Axes, lengths: Iterable[float], style: Callable[[float], str]) -> None:
    """Write each row's value after its bar. `bar_label` takes twice as long."""
    gap = ScaledTranslation(2 / 72, 0, axes.figure.dpi_scale_trans)
    beside = axes.transData + gap
    for row, length in enumerate(lengths):
        if not np.isnan(length):
            axes.text(length, row, style(length), transform=beside, va="center")


def rows_height(names: Sequence[str], width: int = 24) -> float:
    pitch = 0.24 if any("\n" in name for name in labels(names, width)) else 0.13
    return 0.6 + max(0.9, pitch * len(names))


def spans_decades(values: Sequence[Any]) -> bool:
    """Whether a figure of these arrays needs a logarithmic axis. All its panels then get one."""
    known = np.concatenate([np.empty(0), *map(np.ravel, values)])
    return bool(len(known) and 0 < _LOG_FROM * np.nanmin(known) < np.nanmax(known))


def plain_log(axes: Axes, direction: str) -> None:
    """Make an axis logarithmic, with plain numbers. Call it after drawing."""
    axes.set(**{f"{direction}scale": "log"})
    axis: Axis = getattr(axes, f"{direction}axis")
    low, high = axis.get_view_interval()
    if high < 300 * low:
        steps = (1, 3) if high > 20 * low else (1, 2, 5)
        even = MaxNLocator(3, integer=low > 1)
        axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else even)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_locator(NullLocator())


def _legend_shape(legend: Legend | None, width: float) -> tuple[int, float]:
    """Return the legend's number of columns, and its height in inches."""
    if not legend:
        return 1, 0.0
    names = [name.split("\n") for name in labels(legend, 36)]
    longest = max(len(line) for lines in names for line in lines)
    across = max(1, int(width / (0.55 + 0.062 * longest)))
    return across, 0.1 + ceil(len(names) / across) * (0.04 + 0.11 * max(map(len, names)))
