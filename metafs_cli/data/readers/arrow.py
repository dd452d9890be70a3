"""Move cells in and out of Arrow arrays, and parse them as numbers.

Arrow's own conversions import pandas, which takes longer than reading a small file.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.data.tables.cells import number_pattern


def split_cells(text: str, separator: str) -> Any:
    """Return the cells as an Arrow array. Arrow's own `split_pattern` takes twice as long."""
    import pyarrow as pa

    content = text.encode()
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(separator))
    # Cells and separators take turns in this array, which shares the text's memory.
    bounds = np.empty(2 * len(ends) + 2, np.int64)
    bounds[0], bounds[1:-1:2], bounds[2::2], bounds[-1] = 0, ends, ends + 1, len(content)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(content)]
    pieces = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)
    return pieces.take(arrow_numbers(np.arange(0, len(pieces), 2)))


def parse_numbers(cells: Any, mark: str, out: Floats) -> Mask:
    """Return which cells of an Arrow array are numbers. `out` gets their values, or else NaN."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def matching(some: Any) -> Any:
        return as_mask(pc.match_substring_regex(some, number_pattern(mark)))

    def parsed(is_number: Mask) -> Mask:
        valid = pa.py_buffer(np.packbits(is_number, bitorder="little"))
        chosen = pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, content])
        if mark != ".":
            chosen = pc.replace_substring(chosen, mark, ".")
        out[:] = np.frombuffer(chosen.cast(pa.float64()).buffers()[1], np.float64, len(cells))
        out[~is_number] = np.nan
        return is_number

    _, offsets, content = cells.buffers()
    if mark != "." or not content:
        return parsed(matching(cells))
    # The pattern costs more than the parsing, so trust cells that start and end as numbers do.
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1)
    codes = np.frombuffer(content, np.uint8)
    first, last = codes.take(bounds[:-1], mode="clip"), codes.take(bounds[1:] - 1, mode="clip")
    likely = (
        (bounds[1:] > bounds[:-1]) & (first <= ord("9")) & (last >= ord("0")) & (last <= ord("9"))
    )
    doubtful = np.flatnonzero(~likely)
    likely[doubtful] = matching(cells.take(arrow_numbers(doubtful)))
    try:
        return parsed(likely)
    except pa.ArrowInvalid:  # such as the probe 1007_s_1, or a date
        return parsed(matching(cells))


def some_columns(text: bytes, separator: str, width: int, columns: Ints) -> bytes | None:
    """Cut these columns out of whole lines without parsing any. The last must be among them.

    The result is None unless every line has exactly `width` cells.
    """
    import pyarrow as pa

    codes = np.frombuffer(text, np.uint8)
    is_line_end = codes == ord("\n")
    ends = np.flatnonzero(is_line_end | (codes == ord(separator)))
    n_lines = np.count_nonzero(is_line_end)
    if len(ends) != n_lines * width or not is_line_end[ends[width - 1 :: width]].all():
        return None
    # Each cell keeps the mark that ends it, so the chosen cells in a row are lines again.
    buffers = [None, pa.py_buffer(np.append(0, ends + 1)), pa.py_buffer(text)]
    cells = pa.Array.from_buffers(pa.large_binary(), len(ends), buffers)
    chosen = cells.take(arrow_numbers((np.arange(0, len(ends), width)[:, None] + columns).ravel()))
    return bytes(chosen.buffers()[2])


def arrow_numbers(numbers: Any) -> Any:
    import pyarrow as pa

    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, numbers.size, [None, pa.py_buffer(numbers)])


def arrow_strings(texts: Iterable[str]) -> Any:
    import pyarrow as pa

    parts = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, parts)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(parts))]
    return pa.Array.from_buffers(pa.large_string(), len(parts), buffers)


def as_mask(booleans: Any) -> Mask:
    return np.from_dlpack(booleans.cast("uint8")) > 0
