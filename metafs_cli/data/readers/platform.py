"""Read a platform's table, which says what gene each probe measures."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from pathlib import Path

from metafs_cli.core.errors import InputError, UnavailableError, spell
from metafs_cli.data.gene_names.spelling import gene_key, gene_keys
from metafs_cli.data.readers.text import CELL_BREAK, Record, read_lines, split_records
from metafs_cli.data.tables.annotation import is_like_date, kind_of_name, words_of
from metafs_cli.data.tables.table import listed, spread

Platform = dict[str, dict[str, set[str]]]
"""For each probe, the names of its genes, by kind: symbol, entrez or ensembl."""

_BEGIN, _END = "!platform_table_begin", "!platform_table_end"
# Makers use some headers differently: Agilent's GENE is an Entrez id, and its GENE_NAME is a
# description. So the clearest header comes first, and the cells decide the kind of name.
_GENE_COLUMNS = [
    re.compile(pattern)
    for pattern in (
        r"((hugo|hgnc|mgi|ncbi|official|approved) )?(gene ?)?symbols?",
        r"gene assignment|ucsc refgene name|ilmn gene",
        r"entrez ?(gene)? ?(ids?)?|ncbi gene( id)?|ensembl ?(gene)? ?(ids?)?",
        r"genes?( ?ids?)?|(external )?gene ?names?",
    )
]
_PROBE_COLUMN = re.compile(r"id( ref)?|.*probe.*")
_SEVERAL = re.compile(r"///|[;,|]")
_MOST_TITLE_ROWS = 20


def read_platform(path: Path, features: Collection[str]) -> Platform:
    """Read GEO's platform table, a GSEA chip file, or two columns of probes and genes.

    If several columns could name the probes, the one with the most of the `features` does.
    """
    header, rows = _header_and_rows(path)
    words = [words_of(name) for name in header]
    of_genes = [
        c for wanted in _GENE_COLUMNS for c, name in enumerate(words) if wanted.fullmatch(name)
    ]
    others = [column for column in range(len(header)) if column not in of_genes]
    if len(header) == 2 and len(of_genes) != 1:
        of_genes, others, rows = [1], [0], [Record(0, CELL_BREAK.join(header)), *rows]
    if not of_genes or not others or not rows:
        raise InputError(
            f"{path} is not a table from probes to genes. Its columns are {listed(header)}. "
            f"{spell('platform')} takes GEO's platform table with a column such as 'Gene Symbol', "
            "a GSEA chip file, or two columns: the probe and its gene."
        )
    probes = _probe_column(others, words, spread(rows, 500), features)
    names = [row.cell(probes) for row in rows]
    rows, names = list(compress(rows, names)), list(filter(None, names))
    platform: Platform = {probe: {} for probe in names}
    kinds: set[str] = set()
    for column in of_genes:
        cells = [row.cell(column) for row in rows]
        usual, genes = _usual_names(cells)
        if usual and usual not in kinds:
            kinds.add(usual)
            for probe, cell in zip(names, cells, strict=True):
                if own := genes[cell]:
                    earlier = platform[probe].get(usual)
                    platform[probe][usual] = earlier | own if earlier else own
    return platform


def _probe_column(
    columns: list[int], words: list[str], some: Sequence[Record], features: Collection[str]
) -> int:
    keys = set(gene_keys(tuple(features))) if len(columns) > 1 else set()
    return max(
        columns,
        key=lambda column: (
            len(keys.intersection(gene_key(row.cell(column)) for row in some)),
            bool(_PROBE_COLUMN.fullmatch(words[column])),
        ),
    )


def _usual_names(cells: list[str]) -> tuple[str | None, dict[str, set[str]]]:
    """Return a column's usual kind of name, and the names of that kind in each distinct cell.

    Only the usual kind counts, because a number among symbols is a spreadsheet's date.
    """
    kinds: Counter[str] = Counter()
    found = {}
    for cell, size in Counter(cells).items():
        found[cell] = [(kind, name) for name in _names_in(cell) if (kind := kind_of_name(name))]
        for kind, _ in found[cell]:
            kinds[kind] += size
    usual = max(kinds, key=kinds.__getitem__, default=None)
    return usual, {cell: {n for kind, n in own if kind == usual} for cell, own in found.items()}


def _header_and_rows(path: Path) -> tuple[list[str], list[Record]]:
    """The rows stay whole, because most of a platform's long cells are never needed."""
    lines = _table_lines(path)
    rows = split_records(str(path), lines, _separator(lines))
    # A title above the table has one cell, or comes before a header that names the genes.
    starts = [
        start
        for is_header in (_names_genes, lambda row: sum(map(bool, row)) > 1)
        for start, row in enumerate(rows[:_MOST_TITLE_ROWS])
        if is_header(row.cells())
    ]
    first, *rows = rows[starts[0] if starts else 0 :] or [Record(0, "")]
    header, extra = first.cells(), first.width
    if all(row.width == extra + 1 for row in rows) and any(row.cell(extra) for row in rows):
        header = ["", *header]  # R writes no name above its row names.
    while header and not (header[-1] or any(row.cell(len(header) - 1) for row in rows)):
        header.pop()
    return header, rows


def _separator(lines: list[str]) -> str:
    """Return the mark that most lines have. Descriptions have commas, so the header breaks ties."""
    filled = [line for line in lines if line.strip()]
    some = spread(filled, 100)
    return max(
        "\t,; ",
        key=lambda mark: (
            round(sum(mark in line for line in some) / len(some), 1),
            any(_names_genes(line.split(mark)) for line in filled[:_MOST_TITLE_ROWS]),
        ),
    )


def _table_lines(path: Path) -> list[str]:
    """Return the file's lines, with GEO's descriptions blanked so that rows keep their numbers."""
    if not path.is_file():
        raise UnavailableError(f"{path}: no such file. Check the path of {spell('platform')}.")
    # In a family's SOFT file, the tables of all its samples follow the platform's.
    lines = read_lines(path, until=_END.encode())
    marks = [line[:30].lstrip('"').lower() for line in lines]
    ends = [row for row, mark in enumerate(marks) if mark.startswith(_END)]
    if not ends and any(mark.startswith(_BEGIN) for mark in marks):
        raise InputError(f"{path} is cut short: its table does not end. Download it again.")
    lines = [
        "" if mark.startswith(("#", "!", "^")) else line
        for line, mark in zip(lines[: ends[0] if ends else None], marks, strict=False)
    ]
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} has no table of probes. Download the platform's full table.")
    return lines


def _names_genes(row: list[str]) -> bool:
    return sum(map(bool, row)) > 1 and any(
        wanted.fullmatch(words_of(cell)) for cell in row for wanted in _GENE_COLUMNS
    )


def _names_in(cell: str) -> list[str]:
    """Return the genes of a cell. A date is none, because MARCH1 and MARC1 both become 1-Mar."""
    if " // " in cell:  # Affymetrix writes "transcript // symbol // title" for each transcript.
        parts = ["".join(transcript.split("//")[1:2]) for transcript in cell.split("///")]
    else:
        parts = _SEVERAL.split(cell)
    # pandas writes an Entrez id as 7157.0 if its column has gaps.
    names = (part.strip().removesuffix(".0") for part in parts)
    return [name for name in names if not is_like_date(name)]
