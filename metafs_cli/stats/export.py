"""Writing derived files, so that none is left stale and nobody else's is touched."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from metafs_cli.core.errors import InputError
from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis
from metafs_cli.stats.formats import as_csv, as_markdown
from metafs_cli.stats.latex import as_latex
from metafs_cli.stats.table import Table
from metafs_cli.store.files import write_atomically

_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def export_tables(analysis: Analysis, tables: Sequence[Table], out: Path | None = None) -> Path:
    """Write each table in each format, and return the folder."""
    source = analysis.source
    in_experiment = isinstance(analysis, ExperimentAnalysis)
    default = (source if in_experiment else source.parent) / "tables"
    files = {
        f"{table.name}.{suffix}": render(table)
        for table in tables
        for suffix, render in _FORMATS.items()
    }
    replace_derived(out or default, "tables", files, reserved=in_experiment and out is None)
    return out or default


def replace_derived(folder: Path, kind: str, files: Mapping[str, bytes], *, reserved: bool) -> None:
    """Replace the files of this kind that were written here before, which a hidden file lists.

    Unless the folder is `reserved` for them, any other file in their way is an error.
    """
    if folder.is_file():
        raise InputError(f"{folder} is a file, but the {kind} need a folder. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    ledger = folder / f".metafs-{kind}"
    present = {path.name for path in folder.iterdir()}
    ours = present & set(ledger.read_text("utf-8", "replace").split()) if ledger.exists() else set()
    if not reserved and (foreign := sorted((present - ours) & set(files))):
        raise InputError(
            f"{folder / foreign[0]} exists, and metafs did not write it. "
            "Move it away, or give another --out."
        )
    for name in ours - set(files):
        (folder / name).unlink(missing_ok=True)
    write_atomically(ledger, "".join(f"{name}\n" for name in files).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)
