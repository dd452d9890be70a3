"""Writing an experiment's `report.html` and `figures/`."""

from collections.abc import Sequence
from pathlib import Path

from metafs_cli.core.errors import InputError
from metafs_cli.report.figures.plate import Plate, is_plate
from metafs_cli.report.figures.registry import draw_figures
from metafs_cli.report.page import render_page
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.signature import Signature, has_signature
from metafs_cli.stats.table import Table
from metafs_cli.stats.tables.registry import all_tables
from metafs_cli.store.files import write_atomically
from metafs_cli.store.reader import REPORT

_SIGNATURE_GENES = 200


def write_report(analysis: ExperimentAnalysis) -> Path:
    lead: list[str] = []
    first: list[Table] = []
    if has_signature(analysis):
        signature = Signature(analysis)
        lead = [signature.data(), *signature.verdict()]
        first = [signature.scores(), signature.genes(_SIGNATURE_GENES)]
    tables = all_tables(analysis)
    plates, not_drawn = draw_figures(analysis, tables)
    page = render_page(analysis, lead, first, [*tables, *plates], not_drawn)
    _write_figures(analysis.source / "figures", plates)
    path = analysis.source / REPORT
    write_atomically(path, page)
    return path


def _write_figures(folder: Path, plates: Sequence[Plate]) -> None:
    """Leave no figure of an earlier report behind, and touch no file of the user's."""
    files = {folder / f"{plate.name}.pdf": plate.pdf for plate in plates}
    files |= {folder / f"{plate.name}.png": plate.png for plate in plates}
    if folder.is_file():
        raise InputError(f"{folder} is a file, but the figures need a folder. Rename it.")
    folder.mkdir(exist_ok=True)
    earlier = set(filter(is_plate, folder.iterdir()))
    for path in files:
        if path.exists() and path not in earlier:
            raise InputError(f"{path} exists, and metafs did not draw it. Rename it or move it.")
    for path in earlier.difference(files):
        path.unlink(missing_ok=True)
    for path, content in files.items():
        write_atomically(path, content)
