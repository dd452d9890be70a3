"""R and MATLAB files: a matrix, and beside it the vectors and tables that describe its samples."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metafs_cli.core.errors import InputError
from metafs_cli.data.outcome_columns import has_outcome
from metafs_cli.data.readers.frames import frame_table
from metafs_cli.data.readers.text import read_bytes, readable_as
from metafs_cli.data.readers.workbook import choose_sheet
from metafs_cli.data.source import FileKeys
from metafs_cli.data.table import Table, listed

_LABEL_NAMES = ("y", "gnd", "labels", "classes")


def read_r(path: Path, keys: FileKeys) -> Table:
    with readable_as(path, "R data"):
        return _arrange(path, dict(_frames("data", r_objects(path))), keys)


def r_objects(path: Path) -> Any:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # of classes that it has no constructor for
        extension = ".rds" if ".rds" in path.name.lower() else ".rda"
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=extension)
        return rdata.conversion.convert(parsed, default_encoding="utf-8")


def read_matlab(path: Path, keys: FileKeys) -> Table:
    from scipy.io.matlab import loadmat, matfile_version

    with readable_as(path, "a MATLAB file"):
        file = io.BytesIO(read_bytes(path))
        if matfile_version(file)[0] == 2:
            raise InputError(f"{path} is a MATLAB 7.3 file. Save it again with the option '-v7'.")
        variables = loadmat(file, simplify_cells=True)
        return _arrange(path, dict(_frames("data", variables)), keys)


def _frames(name: str, item: Any) -> Iterator[tuple[str, Any]]:
    """Every vector, matrix and table in a nest of lists, as a DataFrame."""
    import pandas as pd

    if isinstance(item, dict):
        for key, inner in item.items():
            if not key.startswith("__"):
                for inner_name, frame in _frames(str(key), inner):
                    clashes = inner_name != key and len(item) > 1
                    yield f"{key}.{inner_name}" if clashes else inner_name, frame
    elif isinstance(item, pd.DataFrame):
        yield name, item
    elif hasattr(item, "to_pandas") and item.ndim <= 2:  # an R matrix with names
        yield from _frames(name, item.to_pandas())
    elif hasattr(item, "toarray"):  # a sparse matrix
        yield name, pd.DataFrame(item.toarray())
    elif getattr(item, "ndim", 0) == 2 and item.shape[1] > 1:
        yield name, pd.DataFrame(item)
    elif getattr(item, "ndim", 0) in (1, 2):
        yield name, pd.DataFrame({name: item if item.ndim == 1 else item[:, 0]})


def _arrange(path: Path, frames: dict[str, Any], keys: FileKeys) -> Table:
    if not frames:
        raise InputError(
            f"{path} holds no matrix or table that metafs can read. Save the expression matrix "
            "and the labels as plain objects, or as CSV."
        )
    name = max(frames, key=lambda name: frames[name].size)
    if keys.sheet:
        name = choose_sheet(path, keys.sheet, list(frames))
    matrices = [other for other, frame in frames.items() if frame.shape[1] > 1]
    main = frames.pop(name)
    notes = (f"Read '{name}'; `sheet` chooses among {listed(matrices)}.",) * (len(matrices) > 1)

    table = frame_table(str(path), main)
    n_samples = _sample_count(
        main.shape, frames, "rows" if has_outcome(table, keys) else keys.samples
    )
    if n_samples is None:
        return replace(table, notes=notes)
    gene_axis = int(n_samples == len(main))
    n_genes = main.shape[gene_axis]
    named = [
        frame for frame in frames.values() if frame.shape == (n_genes, 1) and _holds_names(frame)
    ]
    if named and n_genes != n_samples:
        table = frame_table(str(path), main.set_axis(named[0].iloc[:, 0].tolist(), axis=gene_axis))
    labels = _labels(str(path), [frame for frame in frames.values() if len(frame) == n_samples])
    return replace(table, labels=labels, notes=notes)


def _holds_names(frame: Any) -> bool:
    column = frame.iloc[:, 0]
    return bool(column.dtype.kind == "O" and 2 * column.nunique() > len(column))


def _sample_count(
    shape: tuple[int, int], frames: dict[str, Any], samples: str | None
) -> int | None:
    """The length of the side that has labels, if either has."""
    described = {
        len(frame)
        for frame in frames.values()
        if frame.shape[1] < shape[1] and not (frame.shape[1] == 1 and _holds_names(frame))
    }
    sides = {None: shape, "rows": shape[:1], "columns": shape[1:]}[samples]
    return min(described.intersection(sides), default=None)


def _labels(origin: str, frames: list[Any]) -> Table:
    import pandas as pd

    joined = pd.concat([frame.reset_index(drop=True) for frame in frames], axis=1)
    indexed = [frame.index for frame in frames if frame.index.dtype == np.dtype(object)]
    table = frame_table(origin, joined.set_axis(indexed[0]) if indexed else joined)
    called = [name for name in table.names if name.lower() in _LABEL_NAMES]
    return replace(table, target=called[0] if len(called) == 1 else None)
