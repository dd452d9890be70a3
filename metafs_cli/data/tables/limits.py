"""The limits on the size of a dataset."""

import numpy as np
import psutil

from metafs_cli.core.arrays import Ints
from metafs_cli.core.errors import InputError, spell

MAX_SAMPLES = 20_000
MAX_FEATURES = 1_000_000
_OTHER_COLUMNS = 100  # headers, identifiers and outcomes, before they are told from the rest


def check_size(where: str, n_samples: int, n_features: int, *, may_turn: bool = True) -> None:
    """`may_turn` is false where the format settles which are the samples."""
    if n_samples > MAX_SAMPLES:
        turn = f"If the rows are genes, set {spell('samples', 'columns')}; if not, use"
        raise InputError(
            f"{where}: {n_samples:,} samples are more than the limit of {MAX_SAMPLES:,}. "
            f"{turn if may_turn else 'Use'} fewer samples."
        )
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{where}: {n_features:,} features are more than the limit of {MAX_FEATURES:,}. "
            "Filter them first."
        )


def some_rows(n_rows: int, most: int = 5000) -> Ints:
    """Return a random sample of very many rows, in order. It is the same one every time."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(most, n_rows), replace=False))


def has_too_many_lines(n_lines: int) -> bool:
    return n_lines > 2 * (MAX_FEATURES + _OTHER_COLUMNS)  # every other line may be empty


def check_content(where: str, n_bytes: int, n_lines: int) -> None:
    """Check a file's size while it is read, since a small compressed file can expand hugely."""
    if has_too_many_lines(n_lines):
        raise InputError(
            f"{where} has over {2 * MAX_FEATURES:,} rows, past the limits of {MAX_SAMPLES:,} "
            f"samples and {MAX_FEATURES:,} features. Filter the table first."
        )
    if 3 * n_bytes > psutil.virtual_memory().total:  # the bytes, the text and its lines
        raise InputError(
            f"{where} holds over {n_bytes / 1e9:.1f} GB, too much for this machine's memory. "
            "Filter the table first."
        )


def check_grid(where: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large in either orientation, before it is parsed."""
    short, long = sorted((n_rows, n_columns))
    shape = f"{n_rows:,} rows by {n_columns:,} columns"
    if short > MAX_SAMPLES + _OTHER_COLUMNS or long > MAX_FEATURES + _OTHER_COLUMNS:
        raise InputError(
            f"{where}: {shape} are past the limits of {MAX_SAMPLES:,} samples and "
            f"{MAX_FEATURES:,} features. Filter the table first."
        )
    needed = 2 * 8 * n_rows * n_columns  # the table, and the genes taken from it
    if needed > psutil.virtual_memory().total:
        raise InputError(
            f"{where}: reading {shape} needs {needed / 1e9:.0f} GB, more memory than this "
            "machine has. Filter the table first."
        )
