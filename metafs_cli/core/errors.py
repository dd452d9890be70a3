"""The error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the key, row or column, and the remedy."""


class UnavailableError(InputError):
    """A dataset is out of reach, which an optional one may be."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Open the message of any InputError raised within with the place that it concerns."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where}: {error}") from None


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name or, with none near, the first few."""
    by_folded = {option.casefold(): option for option in valid}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    options = list(by_folded.values())
    if not options:
        return "There are none to choose from."
    return f"Choose from: {', '.join(options[:24])}{', ...' if len(options) > 24 else '.'}"
