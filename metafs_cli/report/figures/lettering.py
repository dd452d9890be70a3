"""Fitting users' names into a figure."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from anyascii import anyascii
from fontTools import subset
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from PIL import ImageFont

from metafs_cli.report.figures.style import FONT, TEXT_SIZE
from metafs_cli.stats.layout import Layout, one_line

LINE = 9.0
"""The height of a line of text, in points."""

_MEASURED_AT = 200


@cache
def _font() -> ImageFont.FreeTypeFont:
    path = findfont(FontProperties(family=[FONT]))
    return ImageFont.truetype(path, _MEASURED_AT, layout_engine=ImageFont.Layout.BASIC)


@cache
def _spelt(char: str) -> str:
    """A character that the font lacks would be an empty box, so it is spelt in Latin letters."""
    if get_font(str(_font().path)).get_char_index(ord(char)):
        return char
    return anyascii(char) or f"U+{ord(char):04X}"


@contextmanager
def trimmed_font(texts: Sequence[Text]) -> Iterator[None]:
    """Set the texts in a copy of the font that holds their characters alone.

    Every PDF embeds a subset of its font, and from the whole one that takes longer than drawing.
    """
    options = subset.Options(glyph_names=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH"]
    options.layout_features.remove("liga")  # A ligature costs a second font in the PDF.
    subsetter = subset.Subsetter(options)
    # Matplotlib takes a line's height from "lp".
    subsetter.populate(text="lp" + "".join(text.get_text() for text in texts))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "font.ttf"
        with subset.load_font(_font().path, options) as font:
            subsetter.subset(font)
            font.save(path)
        for text in texts:
            text.get_fontproperties().set_file(path)
        yield


def legible(text: str) -> str:
    return "".join(map(_spelt, one_line(unicodedata.normalize("NFC", text))))


def width(text: str, size: float = TEXT_SIZE) -> float:
    """In points, of the longest line."""
    return max(map(_font().getlength, text.split("\n"))) * size / _MEASURED_AT


def height(text: str) -> float:
    return LINE * (text.count("\n") + 1) if text else 0.0


def fit(text: str, room: float, lines: int = 2, size: float = TEXT_SIZE) -> str:
    """Wrap the text. If that is not enough the middle goes, as names differ most at their ends."""
    layout = Layout(int(room), lambda line: int(width(line, size)) + 1, legible)
    wrapped = layout.wrap(text, layout.width)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    end = legible(text)[-int(room) :]
    while end and width(f"…{end}", size) > room:
        end = end[1:]
    return "\n".join([*wrapped[: lines - 1], f"…{end}"])


def fit_all(names: Iterable[str], room: float) -> list[str]:
    """Names that come out alike are told apart by their place in the list."""
    names = list(names)
    fitted = [fit(name, room) for name in names]
    return [
        fit(f"{name} #{place}", room) if fitted.count(text) > 1 else text
        for place, (name, text) in enumerate(zip(names, fitted, strict=True), 1)
    ]
