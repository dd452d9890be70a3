"""Excel and OpenDocument workbooks."""

import io
from dataclasses import replace
from pathlib import Path

from metafs_cli.core.errors import InputError, suggest
from metafs_cli.data.cells import fold, number_text
from metafs_cli.data.readers.layout import find_table
from metafs_cli.data.readers.text import CELL_BREAK, Record, read_bytes, readable_as
from metafs_cli.data.source import FileKeys
from metafs_cli.data.table import Table, listed


def read_workbook(path: Path, keys: FileKeys) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with readable_as(path, "a workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if keys.sheet:
            names = [choose_sheet(path, keys.sheet, book.sheet_names)]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((s for s in sheets if s.height > 1 and s.width), None)
        if sheet is None:
            raise InputError(f"{path}: there is no table in {listed(names)}. Check `sheet`.")
        rows = sheet.to_python(skip_empty_area=False)
    margin = sheet.start[1] if sheet.start else 0
    records = [
        Record(number, CELL_BREAK.join(map(_cell_text, row[margin:])))
        for number, row in enumerate(rows, 1)
    ]
    origin = f"{path}, sheet '{sheet.name}'"
    notes: tuple[str, ...] = ()
    if len(names) > 1:
        origin += f" (`sheet` chooses among {listed(names)})"
        notes = (f"Read sheet '{sheet.name}'; `sheet` chooses among {listed(names)}.",)
    table = find_table(origin, [record for record in records if not record.is_blank], keys)
    return replace(table, notes=notes + table.notes)


def choose_sheet(path: Path, wanted: str, names: list[str]) -> str:
    """By name, or else by its number from 1."""
    options = {str(number): name for number, name in enumerate(names, 1)}
    options |= {fold(name): name for name in names} | {name: name for name in names}
    if found := options.get(wanted) or options.get(fold(wanted)):
        return found
    raise InputError(
        f"{path}: `sheet` names '{wanted}', which is not there. {suggest(wanted, names)}"
    )


def _cell_text(cell: object) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)
