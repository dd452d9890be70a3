"""What one cell means: a number, a missing value or a word."""

import math
import re
import unicodedata

# "Na" is sodium, and "none", "unknown" and "-" may be classes.
_MARKS = ["", "?", ".", "---", "'--", "NA", "na", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN"]
_WORDS = ["n/a", "null", "not available", "not applicable"]
_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]
_TCGA = ["not available", "not applicable", "not evaluated", "not reported", "unknown", "pending"]
_TCGA += ["discrepancy", "completed"]
MISSING = frozenset(_MARKS + _SPREADSHEET_ERRORS).union(
    *({w, w.upper(), w.title(), w.capitalize()} for w in _WORDS),
    *({f"[{case}]" for case in (w, w.upper(), w.title(), w.capitalize())} for w in _TCGA),
)


def number_pattern(decimal_marks: str) -> str:
    mark = f"[{decimal_marks}]"
    return rf"^[+-]?(?:[0-9]+(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


_NUMBER = re.compile(number_pattern("."))
_NUMBER_WITH_EITHER_MARK = re.compile(number_pattern(".,"))
_DECORATED_NUMBER = re.compile(r"[-+(<>$€£ ]*\d[\d.,' \u00a0\u202f]*[-%)€ ]*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_PUNCTUATION = re.compile(r"[\W_]")


def is_missing(cell: str) -> bool:
    return cell in MISSING


def is_number(cell: str) -> bool:
    """Tell whether the cell is a number, with a decimal point or a decimal comma."""
    return _NUMBER_WITH_EITHER_MARK.match(cell) is not None


def is_numeric(cell: str) -> bool:
    """Like `is_number`, but also accept thousands separators, which are refused later."""
    return is_number(cell) or _GROUPED.fullmatch(cell) is not None


def resembles_number(cell: str) -> bool:
    """Tell whether the cell is a formatted number, such as 1,234.5, (12) or 40%."""
    return _DECORATED_NUMBER.fullmatch(cell) is not None


def may_group_thousands(cell: str) -> bool:
    """Tell whether the cell's mark could be a thousands separator, as in 1,234 or 1.234."""
    return _THOUSANDS.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell) if _NUMBER.match(cell) else math.nan


def number_text(number: float) -> str:
    if math.isnan(number):
        return ""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def tidy(text: str) -> str:
    """Return the text with single spaces, and with accented letters in Unicode's NFC form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Return a key that is equal for names that differ only in case and spaces."""
    return text.lower() if text.isalnum() and text.isascii() else tidy(text).casefold()


def tidy_label(cell: str) -> str:
    """Tidy a label, and give each number one spelling, so that 1, 01 and 1.0 are the same."""
    number = to_number(cell)
    return number_text(number) if abs(number) < 1e15 else tidy(cell)


def label_key(cell: str) -> str:
    return tidy_label(cell).casefold()


def identifier_key(cell: str) -> str:
    """Return a key that is equal for a name and for its spelling after R's make.names()."""
    key = _PUNCTUATION.sub(".", fold(cell))
    if key[:1] == "x" and not key[1:2].isalpha():
        key = key[1:] or key
    return key.lstrip("0") or "0" if key.isdecimal() else key
