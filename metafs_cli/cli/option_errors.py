"""Messages that name an experiment file's keys, reworded for someone who gave options."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from metafs_cli.core.errors import InputError
from metafs_cli.data.source import FileKeys

_KEYS = "|".join(FileKeys.model_fields.keys() - {"path"} | {"test"})
_KEY = re.compile(rf"`({_KEYS})(?:: ([^`]+))?`")
_SETTING = re.compile(r"(Lower '(heldout_folds|fitness\.folds)'|Set model\.k to).*")


@contextmanager
def in_terms_of_options(where: str) -> Iterator[None]:
    """`where` stands in for the file's name in the messages, and is dropped from them."""
    try:
        yield
    except InputError as error:
        message = re.sub(rf"^{where}: optimizer( 1| '.*?')( \(.*?\))?:", "--optimizer:", str(error))
        message = _KEY.sub(_as_option, message.removeprefix(f"{where}: "))
        message = _SETTING.sub(
            "These data are too few to both choose genes and test them.", message
        )
        raise InputError(message.replace("model.k is", "the number of neighbours is")) from None


def _as_option(found: re.Match[str]) -> str:
    key, value = found.groups()
    option = f"--{key.replace('_', '-')}"
    if value is None:
        return option
    if value.startswith("["):
        value = value[1:-1].replace(", ", ",")
    elif key == "classes":
        value = "=".join(value[1:-1].rsplit(": ", 1))
    return f"{option} {shlex.quote(value)}"
