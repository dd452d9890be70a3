"""A finished figure. A page can hold it without importing matplotlib."""

from typing import NamedTuple


class Rendered(NamedTuple):
    name: str
    title: str
    caption: str
    width: float
    """The width in inches."""
    png: bytes
    pdf: bytes
    small_png: bytes
    """The image with a palette, at a quarter of the size, so that the page can be mailed."""
