"""GEO series matrix files. Each sample characteristic becomes a column of labels."""

from dataclasses import replace
from itertools import chain, count

from metafs_cli.core.errors import InputError, spell
from metafs_cli.data.readers.grid import parse_records
from metafs_cli.data.readers.text import split_records
from metafs_cli.data.tables.table import Table

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_FIELDS = {
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
    "!Sample_source_name_ch2": "source_name_ch2",
}


def is_series_matrix(lines: list[str]) -> bool:
    return any(line.lstrip('"').startswith(("!Series_", "!Sample_", _BEGIN)) for line in lines[:20])


def read_series_matrix(origin: str, lines: list[str]) -> Table:
    wanted = ("!Sample_characteristics", _BEGIN, _END, *_FIELDS)
    # The other lines are free text, whose quotation marks need not pair up.
    lines[:] = [
        "" if line.startswith("!") and not line.startswith(wanted) else line for line in lines
    ]
    records = split_records(origin, lines, "\t")
    tags = [record.cell(0) if "!" in record.text else "" for record in records]
    if _BEGIN not in tags or _END not in tags:
        raise InputError(f"{origin} is cut short: its table does not end. Download it again.")
    begin, end = tags.index(_BEGIN), tags.index(_END)
    if end - begin < 3:
        raise InputError(
            f"{origin} has no expression values; for sequencing studies GEO keeps them in "
            f"supplementary files. Give that table as the data, with {spell('labels_file')}."
        )
    header = records[begin + 1].cells()
    n_samples = len(header) - 1
    fields: dict[str, list[str]] = {}
    characteristics: dict[str, list[str]] = {}
    for record in records[:begin]:
        tag, *cells = record.cells(n_samples + 1)
        cells += [""] * (n_samples - len(cells))
        if tag in _FIELDS:
            fields[_FIELDS[tag]] = cells
        else:
            _add_characteristics(characteristics, cells, "_ch2" if tag.endswith("_ch2") else "")
    varying = [name for name, values in characteristics.items() if len(set(values)) > 1]
    # A characteristic of channel 2 needs its suffix only if channel 1 has the same one.
    for name in [name for name in characteristics if name.endswith("_ch2")]:
        characteristics.setdefault(name.removesuffix("_ch2"), characteristics[name])
    labels = replace(
        Table.of_cells(origin, {"": header[1:]} | characteristics | fields),
        target=varying[0] if len(varying) == 1 else None,
    )
    records = records[begin + 2 : end]
    return replace(parse_records(origin, header, records), labels=labels, samples_in="columns")


def _add_characteristics(columns: dict[str, list[str]], cells: list[str], suffix: str) -> None:
    """Add one line of characteristics, whose names may differ by sample. Repeats are numbered."""
    for sample, cell in enumerate(cells):
        if cell:
            name, colon, value = cell.partition(":")
            stem, value = (name.strip(), value) if colon else ("characteristics", cell)
            for name in chain([stem + suffix], (f"{stem}{suffix}_{n}" for n in count(2))):
                if name not in columns:
                    columns[name] = [""] * len(cells)
                if not columns[name][sample]:
                    columns[name][sample] = value.strip()
                    break
