"""From a file to lines, and from lines to records."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from metafs_cli.core.errors import InputError
from metafs_cli.core.text import decode

CELL_BREAK = "\x1f"


class Record:
    """A row of cells in one string: a Python object for each cell would be slow and large."""

    __slots__ = ("line", "text", "width")

    def __init__(self, line: int, text: str) -> None:
        self.line, self.text, self.width = line, text, text.count(CELL_BREAK) + 1

    @property
    def is_blank(self) -> bool:
        return not self.text.lstrip()  # the cell break counts as white space

    def cells(self, most: int | None = None) -> list[str]:
        cells = self.text.split(CELL_BREAK, -1 if most is None else most)[:most]
        return [cell.strip() for cell in cells]


def read_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from None


def read_lines(path: Path) -> list[str]:
    content = decode(read_bytes(path), path)
    return io.IncrementalNewlineDecoder(None, translate=True).decode(content, True).split("\n")


def split_records(origin: str, lines: list[str], separator: str) -> list[Record]:
    """The records that are not blank. Empties `lines` to save memory."""
    numbered = enumerate(_drained(lines), 1)
    padding = re.compile(f'(?<=") +(?={re.escape(separator)}|$)')
    records = []
    for number, line in numbered:
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line:
            line = padding.sub("", line) if '" ' in line else line
            # A quoted cell may run over several lines, which the reader then takes.
            source = (text + "\n" for text in chain([line], (text for _, text in numbered)))
            reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                record = Record(number, CELL_BREAK.join(next(reader)))
            except csv.Error:
                raise InputError(
                    f"{origin}: row {number} has a quotation mark that is not closed at the end "
                    "of its cell. Close it, or remove it."
                ) from None
        else:
            record = Record(number, line.replace(separator, CELL_BREAK))
        if not record.is_blank:
            records.append(record)
    return records


def _drained(lines: list[str]) -> Iterable[str]:
    lines.reverse()
    while lines:
        yield lines.pop()


@contextmanager
def readable_as(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as {kind} ({str(error)[:200] or type(error).__name__}). "
            "Check its extension, or save it again, as CSV if need be."
        ) from None


def beside(path: Path, suffix: str) -> Path | None:
    """The file with the same stem and that extension, in any case, gzipped or not."""
    stem = Path(path.name.lower().removesuffix(".gz")).stem
    files = [path, *sorted(path.parent.iterdir())]
    return next((f for f in files if f.name.lower().removesuffix(".gz") == stem + suffix), None)
