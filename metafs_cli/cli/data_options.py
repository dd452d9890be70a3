"""The dataset keys as options, for the commands that take a data file."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metafs_cli.core.errors import InputError

if TYPE_CHECKING:
    from metafs_cli.data.source import DataSource


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A data file, or a name from `metafs datasets list`.")
]
Target = Annotated[str | None, _option("--target", "COLUMN", "The classes: a name, first or last.")]
Time = Annotated[str | None, _option("--time", "COLUMN", "Survival times.")]
Event = Annotated[str | None, _option("--event", "COLUMN", "Whether each time ended in the event.")]
EventValue = Annotated[
    list[str] | None, _option("--event-value", "VALUE", "What marks an event, such as 2 among 1/2.")
]
Id = Annotated[str | None, _option("--id", "COLUMN", "Sample identifiers.")]
Ignore = Annotated[list[str] | None, _option("--ignore", "A,B", "Columns that are not genes.")]
Group = Annotated[
    str | None, _option("--group", "COLUMN", "Samples that stay together, such as one patient's.")
]
Classes = Annotated[
    list[str] | None, _option("--classes", "A,B", "Labels to keep; OLD=NEW renames or merges one.")
]
LabelsFile = Annotated[str | None, _option("--labels-file", "FILE", "A file with the outcome.")]
Samples = Annotated[str | None, _option("--samples", "rows|columns", "Where the samples are.")]
Sheet = Annotated[
    str | None, _option("--sheet", "NAME", "A workbook's sheet, or an R or MATLAB matrix.")
]
Test = Annotated[
    str | None,
    _option("--test", "FILE", "An external cohort: a file, or '{path: FILE, KEY: VALUE}'."),
]


def data_source(data: str, **options: str | list[str] | None) -> "DataSource":
    """`options` are the values of the options above, under their keys' names."""
    from metafs_cli.core.validation import validated
    from metafs_cli.data.catalogue import CATALOGUE
    from metafs_cli.data.source import DataSource

    path = Path(data)
    is_name = not path.is_file() and (data in CATALOGUE or data.isidentifier())
    keys: dict[str, object] = {"name" if is_name else "path": data}
    for key, value in options.items():
        if isinstance(value, list) and value:
            items = [item for text in value for item in _items(key, text)]
            keys[key] = _class_choice(items) if key == "classes" else items
        elif isinstance(value, str):
            keys[key] = _yaml(key, value) if key == "test" and value.startswith("{") else value
    return validated(DataSource, keys, data).relative_to(Path())


def _items(key: str, text: str) -> list[object]:
    """Separated by commas, or written as in an experiment file."""
    if text.startswith(("[", "{")):
        value = _yaml(key, text)
        return value if isinstance(value, list) else [value]
    return list(next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)))


def _class_choice(items: list[object]) -> object:
    """Renaming alone keeps the other labels, as a mapping does in an experiment file."""
    rules = [
        dict([item.rsplit("=", 1)]) if isinstance(item, str) and "=" in item else item
        for item in items
    ]
    merges = [rule for rule in rules if isinstance(rule, dict)]
    if len(merges) < len(rules):
        return rules
    return {old: new for merge in merges for old, new in merge.items()}


def _yaml(key: str, text: str) -> object:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # every value stays a string
    except yaml.YAMLError:
        raise InputError(
            f"--{key.replace('_', '-')} {text}: the brackets do not hold valid YAML. "
            "Write it as [a, b] or {a: b}."
        ) from None
