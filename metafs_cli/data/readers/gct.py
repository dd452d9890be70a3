"""GenePattern's GCT (1.2 and 1.3), with genes in rows, and its CLS file of classes."""

from dataclasses import replace
from pathlib import Path

from metafs_cli.core.errors import InputError, spell
from metafs_cli.data.readers.grid import parse_records
from metafs_cli.data.readers.text import CELL_BREAK, Record, beside, read_lines, split_records
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.annotation import aliases_among
from metafs_cli.data.tables.table import Table, listed, quoted


def read_gct(path: Path, keys: FileKeys) -> Table:
    origin = str(path)
    records = split_records(origin, read_lines(path), "\t")
    sizes = records[1].text.split() if len(records) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 12 for size in sizes):
        raise InputError(
            f"{path} is not GCT: it must start with a line such as #1.2, then the numbers of "
            "genes and samples. Name it .tsv if it is a plain table."
        )
    n_genes, n_samples, n_gene_fields, n_sample_fields = [*map(int, sizes), 1, 0][:4]
    del records[:2]
    described = [_take_gene_fields(record, n_gene_fields) for record in records]
    samples = Record(0, records[0].text.rstrip()).cells()[1:]
    fields = {cells[0]: cells[1:] for cells in map(Record.cells, records[1 : 1 + n_sample_fields])}
    del records[: 1 + n_sample_fields]
    if (len(records), len(samples)) != (n_genes, n_samples) or any(
        len(cells) != n_samples for cells in fields.values()
    ):
        raise InputError(
            f"{path}: row 2 promises {n_genes:,} genes and {n_samples:,} samples, but there are "
            f"{len(records):,} and {len(samples):,}. Check that the file is whole."
        )
    table = parse_records(origin, ["", *samples], records)
    about_genes = zip(*described[1 + n_sample_fields :], strict=False)
    aliases = aliases_among(dict(zip(described[0], about_genes, strict=False)))
    labels = Table.of_cells(origin, fields) if fields else None
    return replace(table, labels=labels, samples_in="columns", aliases=aliases)


def classes_beside(path: Path, keys: FileKeys) -> Table:
    """Read the classes of a GCT file from the CLS file of the same name."""
    if cls := beside(path, ".cls"):
        return read_cls(cls, keys)
    others = [other.name for other in sorted(path.parent.glob("*.cls"))]
    raise InputError(
        f"{path}: a GCT file has no classes. Name its CLS file with {spell('labels_file')}."
        + (f" Beside it: {listed(others)}." if others else "")
    )


def _take_gene_fields(record: Record, n_fields: int) -> list[str]:
    """Remove the cells that follow the gene's name from the record, and return them."""
    cells = record.text.split(CELL_BREAK, n_fields + 1)
    fields = cells[1 : n_fields + 1]
    del cells[1 : n_fields + 1]
    record.text, record.width = CELL_BREAK.join(cells), record.width - len(fields)
    return [cell.strip() for cell in fields]


def read_cls(path: Path, keys: FileKeys) -> Table:
    lines = [line.split() for line in read_lines(path) if line.strip()]
    if len(lines) < 3 or not lines[0][0].isdecimal() or not lines[1][0].startswith("#"):
        raise InputError(
            f"{path} is not a CLS file of classes: it needs a line of counts, a line of names "
            "after #, and then the labels."
        )
    names = " ".join(lines[1]).removeprefix("#").split()
    labels = [label for line in lines[2:] for label in line]
    if str(len(labels)) != lines[0][0]:
        raise InputError(
            f"{path}: row 1 promises {lines[0][0]} labels, but there are {len(labels):,}. "
            "Check that the file is whole."
        )
    codes = list(dict.fromkeys(labels))
    numbers = [str(number) for number in range(len(names))]
    if not set(codes) <= set(names) and len(codes) <= len(names):
        # GenePattern takes a code as an index of the names, and GSEA pairs them as they appear.
        name_of = dict(zip(codes, names, strict=False))
        if set(codes) <= set(numbers) and codes != numbers[: len(codes)]:
            code = next(code for code in codes if name_of[code] != names[int(code)])
            raise InputError(
                f"{path}: the codes do not appear in the order 0, 1, ..., so code {code} is "
                f"{quoted(names[int(code)])} to GenePattern and {quoted(name_of[code])} to GSEA. "
                "Write the classes' names in place of the codes."
            )
        labels = [name_of[label] for label in labels]
    return Table.of_cells(str(path), {"class": labels})
