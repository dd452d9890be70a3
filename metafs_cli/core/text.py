"""Users' text: reading it, and keeping it text wherever it is shown."""

import re

from metafs_cli.core.errors import InputError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def decode(content: bytes, where: object) -> str:
    """The text of a user's file."""
    from charset_normalizer import from_bytes

    # With many encodings to choose from, or a sample to judge, a table of numbers misleads it.
    best = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError(
            f"{where} is not text in UTF-8, UTF-16 or Windows-1252. Save it as text in UTF-8 or, "
            "if it has another format, give it that format's extension."
        )
    return text


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def count(number: int, noun: str, plural: str | None = None) -> str:
    """'1 trial', '1,200 trials'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
