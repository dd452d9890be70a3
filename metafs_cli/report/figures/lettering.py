"""Fitting users' names into a figure."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from anyascii import anyascii
from matplotlib.font_manager import FontProperties, findfont, get_font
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
