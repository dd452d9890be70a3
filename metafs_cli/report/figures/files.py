"""Drawing a figure once, for both its image and its PDF.

Most of matplotlib's time goes into placing ticks and texts, and not into the file. So the figure is
drawn with a renderer that passes each stroke on to the renderers of both formats.
"""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedPath
from numpy.typing import NDArray
from PIL import Image

DPI = 200

_POINTS = 72 / DPI  # The size of a pixel in the PDF's unit.
_RULER: Any = RendererAgg(1, 1, DPI)  # type: ignore[no-untyped-call]
_TO_POINTS = Affine2D().scale(_POINTS)


def as_pdf(figure: Figure) -> bytes:
    figure.savefig(pdf := BytesIO(), format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


class Canvas(FigureCanvasBase):
    """It measures the figure's texts once, for the layout and for both files."""

    def __init__(self, figure: Figure) -> None:
        figure.set_dpi(DPI)
        super().__init__(figure)
        self._both = _Both(*self.get_width_height())

    def get_renderer(self) -> RendererBase:
        return self._both

    def files(self) -> tuple[bytes, bytes, bytes]:
        """Return the PNG, the PDF, and a smaller PNG with a palette."""
        figure, pixels = self.figure, self._both.pixels
        if any(axes.images for axes in figure.axes):
            # Each format resamples a heat map in its own way.
            figure.draw(pixels)
            pdf = as_pdf(figure)
        else:
            page = Figure((figure.get_figwidth(), figure.get_figheight()), frameon=False)
            page.add_artist(_Content(figure, self._both))
            pdf = as_pdf(page)
        rgba = np.asarray(pixels.buffer_rgba())
        image = Image.frombytes("RGB", rgba.shape[1::-1], rgba.data, "raw", "RGBX")
        image.save(png := BytesIO(), "png", dpi=(DPI, DPI), compress_level=2)
        return png.getvalue(), pdf, _with_palette(rgba)


def _with_palette(rgba: NDArray[np.uint8]) -> bytes:
    """Most pixels are like the one before, so only the first of each run is matched to a colour."""
    pixels = rgba.view(np.uint32).ravel()
    starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
    lengths, firsts = np.diff(starts, append=len(pixels)), pixels[starts].view(np.uint8)
    runs = Image.frombytes("RGB", (len(starts), 1), firsts.data, "raw", "RGBX")
    codes = np.asarray(runs.quantize(method=Image.Quantize.FASTOCTREE))[0]
    # Each colour becomes the mean of all its pixels, so that a large area keeps its exact shade.
    sums = np.array([np.bincount(codes, firsts[channel::4] * lengths) for channel in range(3)])
    palette = np.rint(sums / np.maximum(np.bincount(codes, lengths), 1)).astype(np.uint8)
    image = Image.fromarray(np.repeat(codes, lengths).reshape(rgba.shape[:2]))
    image.putpalette(palette.T.tobytes())
    image.save(small := BytesIO(), "png")
    return small.getvalue()


class _Both(RendererBase):
    """It draws in pixels on the image, and the same in points on the PDF."""

    pdf: Any

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self.pixels: Any = RendererAgg(width, height, DPI)  # type: ignore[no-untyped-call]
        self.dpi, self._size = DPI, (width, height)

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self._size

    def flipy(self) -> bool:
        return False

    def points_to_pixels(self, points: Any) -> Any:
        return points * DPI / 72

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return _extent(s, prop.copy())

    def draw_text(  # type: ignore[override]
        self, gc: Any, x: float, y: float, text: str, font: Any, angle: float, **named: Any
    ) -> None:
        self.pdf.draw_text(self._pen(gc), x * _POINTS, y * _POINTS, text, font, angle, **named)
        gc.set_linewidth(0)
        gc.set_snap(False)
        place = Affine2D().scale(1 / _POINTS).rotate_deg(angle).translate(x, y)
        self.pixels.draw_path(gc, _outline(text, font.copy()), place, gc.get_rgb())

    def draw_path(self, gc: Any, path: Any, transform: Any, rgbFace: Any = None) -> None:
        self.pixels.draw_path(gc, path, transform, rgbFace)
        self.pdf.draw_path(self._pen(gc), path, _in_points(transform), rgbFace)

    def draw_markers(self, gc: Any, *arguments: Any) -> None:
        self.pixels.draw_markers(gc, *arguments)
        self.pdf.draw_markers(self._pen(gc), *map(_in_points, arguments))

    def draw_path_collection(self, gc: Any, *arguments: Any, **named: Any) -> None:
        self.pixels.draw_path_collection(gc, *arguments, **named)
        self.pdf.draw_path_collection(self._pen(gc), *map(_in_points, arguments), **named)

    def draw_quad_mesh(self, gc: Any, *arguments: Any, **named: Any) -> None:
        self.pixels.draw_quad_mesh(gc, *arguments, **named)
        self.pdf.draw_quad_mesh(self._pen(gc), *map(_in_points, arguments), **named)

    def _pen(self, gc: Any) -> GraphicsContextBase:
        """Return the PDF's copy of the settings. Widths and dashes are in points already."""
        pen: GraphicsContextBase = self.pdf.new_gc()
        pen.copy_properties(gc)
        if (box := gc.get_clip_rectangle()) is not None:
            pen.set_clip_rectangle(_box_in_points(*box.get_points().flat))
        path, transform = gc.get_clip_path()
        if path is not None:
            pen.set_clip_path(TransformedPath(path, _in_points(transform)))
        return pen


class _Content(Artist):
    """The only artist of the PDF's page. Drawing it draws the figure in both formats."""

    def __init__(self, figure: Figure, both: _Both) -> None:
        super().__init__()
        self._shown, self._both = figure, both

    def draw(self, renderer: RendererBase) -> None:
        self._both.pdf = renderer
        self._shown.draw(self._both)


def _in_points(argument: Any) -> Any:
    if isinstance(argument, Transform):
        return Affine2D(_TO_POINTS.get_matrix() @ argument.get_matrix())
    return argument


@lru_cache(maxsize=4096)
def _box_in_points(*corners: float) -> Bbox:
    """Equal boxes are one object, so that the PDF need not state its clipping again."""
    return Bbox.from_extents(*(corner * _POINTS for corner in corners))


@lru_cache(maxsize=4096)
def _extent(text: str, font: FontProperties) -> Any:
    return _RULER.get_text_width_height_descent(text, font, False)


@lru_cache(maxsize=4096)
def _outline(text: str, font: FontProperties) -> Path:
    """Most texts recur in many panels, and filling an outline is quicker than typesetting."""
    return TextPath((0, 0), text, prop=font) if text.strip() else Path(np.empty((0, 2)))
