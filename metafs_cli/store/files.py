"""Writing files so that a reader, or a crash, never meets half of one."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from metafs_cli.core.text import spreadsheet_safe


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """With `durable`, the content is on the disk before the name is."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def csv_bytes(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Numbers at full precision, None as an empty cell, and text that stays text."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, columns))
    writer.writerows(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()
