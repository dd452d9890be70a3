import shutil
import subprocess
from io import BytesIO

import numpy as np
import pytest
from matplotlib.patches import Circle
from PIL import Image

from metafs_cli.report.figures.files import DPI, as_pdf
from metafs_cli.report.figures.grid import Chart, grid, name_rows
from metafs_cli.report.figures.style import Look, own_style


@pytest.fixture(scope="module", params=[False, True], ids=["strokes", "heat map"])
def files(request):
    """The files of a figure with every kind of stroke, and matplotlib's own PNG and PDF of it."""
    with own_style():
        figure, (first, second) = grid(2, legend={"a line": Look("red", "s", "--").line()})
        name_rows(first, ["TP53", " ", "a name of two lines, with $x$", "βγ", "e"])
        first.plot([-1, 0.3, 0.6, 2], [0, 1, 3, 4], **Look("red", "s", "--").line())
        first.scatter([0.2, 0.8], [2, 4], [20, 90], alpha=0.5)
        first.set(xlim=(0, 1), title="Two\nlines")
        second.pcolormesh(np.arange(6).reshape(2, 3))
        (band,) = second.plot([0, 3], [0, 2], color="white", linewidth=9)
        band.set_clip_path(Circle((1.5, 1), 0.7, transform=second.transData))
        second.set(ylabel="Turned text", xlabel="Level text")
        if request.param:
            second.imshow([[0, 1]], aspect="auto", extent=(0, 1, 0, 2), zorder=3)
        rendered = Chart("a", "", "", figure).render()
        figure.savefig(png := BytesIO(), dpi=DPI)
        return rendered, png.getvalue(), as_pdf(figure)


def gap(*images):
    """The largest difference between the images' blocks of pixels, from 0 to 255."""
    one, other = (np.asarray(Image.open(BytesIO(i)).convert("RGB").reduce(6), int) for i in images)
    return np.abs(one - other).max()


def test_the_images_show_what_matplotlib_itself_draws(files):
    rendered, png, _ = files
    assert gap(rendered.png, png) < 20
    assert gap(rendered.small_png, rendered.png) < 20
    assert Image.open(BytesIO(rendered.small_png)).convert("RGB").getpixel((0, 0)) == (255,) * 3


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="It needs Poppler.")
def test_the_pdf_shows_what_matplotlib_itself_draws(files):
    rendered, _, pdf = files
    command = ["pdftoppm", "-png", "-r", "300", "-"]
    pages = (
        subprocess.run(command, input=each, capture_output=True, check=True).stdout
        for each in (rendered.pdf, pdf)
    )
    assert gap(*pages) < 70
