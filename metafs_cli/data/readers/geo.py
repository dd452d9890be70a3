"""GEO series matrix files. Each sample characteristic becomes a column of labels."""

from dataclasses import replace

from metafs_cli.core.errors import InputError
from metafs_cli.data.readers.grid import parse_records
from metafs_cli.data.readers.text import split_records
from metafs_cli.data.table import Table

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_FIELDS = {"!Sample_title": "title", "!Sample_source_name_ch1": "source_name"}


def is_series_matrix(lines: list[str]) -> bool:
    return any(line.lstrip('"').startswith(("!Series_", "!Sample_", _BEGIN)) for line in lines[:20])


def read_series_matrix(origin: str, lines: list[str]) -> Table:
    wanted = ("!Sample_characteristics", _BEGIN, _END, *_FIELDS)
    # The other lines are free text, whose quotation marks need not pair up.
    lines[:] = [
        "" if line.startswith("!") and not line.startswith(wanted) else line for line in lines
    ]
    records = split_records(origin, lines, "\t")
    tags = [record.cells(1)[0] for record in records]
    if _BEGIN not in tags or _END not in tags:
        raise InputError(f"{origin} is cut short: its table does not end. Download it again.")
    begin, end = tags.index(_BEGIN), tags.index(_END)
    if end - begin < 3:
        raise InputError(
            f"{origin} has no expression values; for sequencing studies GEO keeps them in "
            "supplementary files. Give that table as the data, with a `labels_file`."
        )
    header = records[begin + 1].cells()
    n_samples = len(header) - 1
    fields: dict[str, list[str]] = {}
    characteristics: dict[str, list[str]] = {}
    for record in records[:begin]:
        tag, *cells = record.cells(n_samples + 1)
        for sample, cell in enumerate(cells):
            # A characteristic may be in a different line for each sample.
            name, colon, value = cell.partition(":")
            if tag in _FIELDS:
                fields.setdefault(_FIELDS[tag], [""] * n_samples)[sample] = cell
            elif cell:
                name, value = (name.strip(), value) if colon else ("characteristics", cell)
                characteristics.setdefault(name, [""] * n_samples)[sample] = value.strip()
    varying = [name for name, values in characteristics.items() if len(set(values)) > 1]
    labels = replace(
        Table.of_cells(origin, {"": header[1:]} | characteristics | fields),
        target=varying[0] if len(varying) == 1 else None,
    )
    records = records[begin + 2 : end]
    return replace(parse_records(origin, header, records), labels=labels, genes_in_rows=True)
