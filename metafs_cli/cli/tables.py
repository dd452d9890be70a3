"""Tables, sentences and JSON on standard output, within the terminal's width."""

import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import msgspec
from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.style import Style

from metafs_cli.cli.console import results
from metafs_cli.stats.layout import GAP, Box, Layout, Panel, one_line
from metafs_cli.stats.table import Table

_BOLD = Style(bold=True)
_SECTION = Style(color="cyan")
_DIM = Style(dim=True)


def show_table(table: Table) -> None:
    """A table without rows is passed over."""
    if not table.rows:
        return
    layout = Layout(results.width, cell_len, _showable)
    segments = [Segment.line(), *_lines(layout.wrap(table.title, layout.width), _BOLD)]
    for number, panel in enumerate(layout.panels(table)):
        segments += [Segment.line()] if number else []
        segments += _panel(panel)
    # Ready-made segments: rich's own tables take seconds over thousands of cells.
    results.print(Segments(segments), end="", crop=False)
    show_sentences(table.notes, _DIM)


def show_sentences(sentences: Iterable[str], style: Style | None = None) -> None:
    layout = Layout(results.width, cell_len, _showable)
    lines = [line for sentence in sentences for line in layout.wrap(sentence, layout.width)]
    results.print(Segments(_lines(lines, style)), end="", crop=False)


def show_json(content: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def _showable(text: str) -> str:
    return one_line(text).encode(results.encoding, "backslashreplace").decode(results.encoding)


def _lines(lines: Iterable[str], style: Style | None) -> Iterator[Segment]:
    for line in lines:
        yield Segment(line, style)
        yield Segment.line()


def _panel(panel: Panel) -> Iterator[Segment]:
    height = max(len(box.lines) for box in panel.headings)
    yield from _row(panel, [Box([""] * (height - len(b.lines)) + b.lines) for b in panel.headings])
    rule = "-" if results.options.ascii_only else "─"
    yield from _lines([rule * (sum(panel.widths) + GAP * (len(panel.widths) - 1))], _DIM)
    for section in panel.sections:
        yield from _lines(section.heading, _SECTION)
        for row in section.rows:
            yield from _row(panel, row)


def _row(panel: Panel, boxes: list[Box]) -> Iterator[Segment]:
    for texts in zip_longest(*(box.lines for box in boxes), fillvalue=""):
        blanks = 0
        for text, box, width, numeric in zip(
            texts, boxes, panel.widths, panel.numeric, strict=True
        ):
            padding = width - cell_len(text)
            blanks += padding if numeric else 0
            if text:
                yield Segment(" " * blanks + text, _BOLD if box.bold else None)
                blanks = 0
            blanks += GAP if numeric else padding + GAP
        yield Segment.line()
