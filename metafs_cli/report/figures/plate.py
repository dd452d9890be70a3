"""A finished figure."""

from io import BytesIO
from typing import NamedTuple

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin

MAKER = "metafs report"
"""Stands in the metadata of every file, which tells ours from a user's of the same name."""

DPI = 200


class Plate(NamedTuple):
    name: str
    """The stem of its files. No user's text is ever part of it."""
    title: str
    caption: str
    width: float
    """In points."""
    png: bytes
    pdf: bytes

    @property
    def kind(self) -> str:
        """The name, less the metric that follows a hyphen where there are several."""
        return self.name.partition("-")[0]


def print_plate(figure: Figure, name: str, title: str, caption: str) -> Plate:
    """Each canvas draws once; `savefig` would add an alpha channel and compress for longer."""
    png, pdf = BytesIO(), BytesIO()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = canvas.buffer_rgba()
    image = Image.frombytes("RGB", pixels.shape[1::-1], pixels, "raw", "RGBX")
    info = PngImagePlugin.PngInfo()
    info.add_text("Software", MAKER)
    image.save(png, "png", pnginfo=info, dpi=(DPI, DPI), compress_level=3)
    FigureCanvasPdf(figure).print_pdf(pdf, metadata={"Creator": MAKER, "CreationDate": None})
    return Plate(name, title, caption, 72 * figure.get_figwidth(), png.getvalue(), pdf.getvalue())
