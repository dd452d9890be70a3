"""Writing files so that a reader, or a crash, never meets half of one."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from metafs_cli.core.errors import InputError
from metafs_cli.core.text import spreadsheet_safe

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole; if `durable`, once it is on the disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(content)


def replace_derived(
    folder: Path, files: Mapping[str, bytes], is_ours: Callable[[Path], bool], remedy: str
) -> None:
    """Write these files in order, leave none of our earlier ones, and touch nobody else's."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, but a folder is needed there. {remedy}")
    folder.mkdir(parents=True, exist_ok=True)
    earlier = {path.name for path in folder.iterdir() if is_ours(path)}
    for name in files:
        if name not in earlier and (folder / name).exists():
            raise InputError(f"{folder / name} exists, and metafs did not write it. {remedy}")
    for name in earlier.difference(files):
        (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)


def csv_bytes(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    return csv_lines(chain([columns], rows))


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Numbers at full precision, None as an empty cell, and text that stays text."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()
