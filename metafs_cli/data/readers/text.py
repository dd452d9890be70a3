"""Read a file into lines, and split the lines into records."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from metafs_cli.core.errors import InputError
from metafs_cli.core.text import decode
from metafs_cli.data.tables.limits import check_content, has_too_many_lines

CELL_BREAK = "\x1f"
_BLOCK_BYTES = 1 << 22
_START = 1 << 16


class Record:
    """A row of cells in one string: a Python object for each cell would be slow and large."""

    __slots__ = ("line", "text", "width")

    def __init__(self, line: int, text: str) -> None:
        self.line, self.text, self.width = line, text, text.count(CELL_BREAK) + 1

    @property
    def is_blank(self) -> bool:
        return not self.text or self.text.isspace()  # the cell break counts as white space

    def cells(self, most: int | None = None) -> list[str]:
        cells = self.text.split(CELL_BREAK, -1 if most is None else most)[:most]
        return [cell.strip() for cell in cells]

    def cell(self, column: int) -> str:
        """Return one cell, or '' if the row ends before it."""
        if column >= self.width:
            return ""
        return self.text.split(CELL_BREAK, column + 1)[column].strip()


def read_bytes(
    path: Path, is_long: Callable[[str], bool] | None = None, until: bytes = b""
) -> bytes:
    """Return the file's content, decompressed if it is gzipped. Reading may stop after `until`.

    A text file gives `is_long`, which tells from the file's start whether it has a row for each
    value. Only then may it have more lines than there can be genes.
    """
    content, n_lines = io.BytesIO(), 0
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            while block := source.read(_BLOCK_BYTES):
                content.write(block)
                if is_long:
                    n_lines += _count(block, "\n") or _count(block, "\r")
                    if has_too_many_lines(n_lines) and is_long(_start_of(content, path)):
                        is_long, n_lines = None, 0
                check_content(str(path), content.tell(), n_lines)
                if until and until in block:
                    content.write(source.readline())
                    break
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from None
    return content.getvalue()


def _count(content: bytes, character: str) -> int:
    """`bytes.count` takes several times as long."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(character)))


def _start_of(content: io.BytesIO, path: Path) -> str:
    start = bytes(content.getbuffer()[:_START])
    # Cutting after an even number of plain bytes splits no character, in UTF-8 or UTF-16.
    while start and max(start[-2:]) > 127:
        start = start[:-2]
    return decode(start, path).replace("\r", "\n")


def read_text(
    path: Path, is_long: Callable[[str], bool] = lambda start: False, until: bytes = b""
) -> str:
    """Return the file's text, with a line feed for any kind of line end."""
    content = decode(read_bytes(path, is_long, until), path)
    return io.IncrementalNewlineDecoder(None, translate=True).decode(content, True)


def read_lines(path: Path, until: bytes = b"") -> list[str]:
    return read_text(path, until=until).split("\n")


def split_records(origin: str, lines: list[str], separator: str) -> list[Record]:
    """Return the records that are not blank. The list `lines` is emptied to save memory."""
    padding = re.compile(f'(?<=") +(?={re.escape(separator)}|$)')
    records = []
    lines.reverse()
    total = len(lines)
    while lines:
        line = lines.pop()
        number = total - len(lines)
        if separator == " ":
            line = " ".join(line.split())
        if '"' not in line:
            text = line.replace(separator, CELL_BREAK)
        elif _has_plain_quotes(line, separator):
            text = line.replace('"', "").replace(separator, CELL_BREAK)
        elif cells := _quoted_cells(
            padding.sub("", line) if '" ' in line else line, lines, separator
        ):
            text = CELL_BREAK.join(cells)
        else:
            raise InputError(
                f"{origin}: row {number} has a quotation mark that is not closed at the end "
                "of its cell. Close it, or remove it."
            )
        record = Record(number, text)
        if not record.is_blank:
            records.append(record)
    return records


def _has_plain_quotes(line: str, separator: str) -> bool:
    """Tell whether all quotes enclose whole cells without a separator, as R and GEO write them."""
    pieces = f"{separator}{line}{separator}".split('"')
    for place in range(1, len(pieces) - 1, 2):
        before, cell, after = pieces[place - 1 : place + 2]
        if before[-1:] != separator or after[:1] != separator or separator in cell:
            return False
    return len(pieces) % 2 == 1


def _quoted_cells(line: str, later: list[str], separator: str) -> list[str] | None:
    """Split a line that has quotes. A cell may continue in the lines at the end of `later`."""
    # Programs that write tabs seldom quote, so there a line as wide as the next is a whole row.
    is_whole = separator == "\t" and later and later[-1].count("\t") == line.count("\t") > 0
    source = (text + "\n" for text in chain([line], () if is_whole else reversed(later)))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        if separator != "\t":
            return None
        return [c[1:-1] if c[:1] == c[1:][-1:] == '"' else c for c in line.split("\t")]
    del later[len(later) - reader.line_num + 1 :]
    return cells


@contextmanager
def readable_as(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an InputError."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception:
        raise InputError(
            f"{path} cannot be read as {kind}: it is damaged, has another format, or holds an "
            "unusual object. Check its extension, or save the data again, as CSV if need be."
        ) from None


def beside(path: Path, suffix: str) -> Path | None:
    """Find the file with the same stem and this extension, ignoring case and a final .gz."""
    stem = Path(path.name.lower().removesuffix(".gz")).stem
    files = [path, *sorted(path.parent.iterdir())]
    return next((f for f in files if f.name.lower().removesuffix(".gz") == stem + suffix), None)
