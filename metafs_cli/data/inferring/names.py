"""What the name of a column or a sample suggests. A name is only a hint, and the values decide."""

import re
from collections.abc import Iterator, Sequence

_TECHNICAL_WORDS = (
    "batch|plate|run|lane|flow ?cell|chip|slide|sentrix|site|cent(er|re)|hospital|institution"
    "|lab|laboratory|study|cohort|data ?set|series|platform|instrument|scanner|operator|technician"
)
ANY_TECHNICAL = re.compile(f"{_TECHNICAL_WORDS.replace(' ', '.')}|date")
# The technical word must come last: `study_arm` and `days_on_study` are clinical variables.
_TECHNICAL = re.compile(
    rf"(.* )?(?<!\bon )(?<!\boff )({_TECHNICAL_WORDS}|(scan|processing|extraction) ?date)"
    r"( ?(id|no|nr|num|number|name|code|label|date))?( ch \d)?|.*batch.*"
)
_BIOLOGICAL = re.compile(
    r"stage|grade|histolog|type|tissue(?! source)|tumou?r|primary|metasta|biopsy|anatom|diagnos"
    r"|disease|cluster|treatment|therapy|\b(age|sex|gender|bmi|race|ethnicity|smok\w+)\b"
)
_ALTERATION = re.compile(
    r"\b(mut(ation|ated|ant)?s?|cn[av]?|amp(lification)?|del(etion)?|gain|loss|fusion|variant"
    r"|sn[pv]|rs \d+)\b"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_PART = re.compile(r"[^\W\d_]+|\d+")
_STEMS = [
    *(slice(end) for end in (1, 2, 3, 4, -1, -2, -3)),
    *(slice(start, None) for start in (1, 2, -2)),
]


def is_technical(name: str) -> bool:
    """Return whether a column is named like a batch, as `clin_batch` and `Sequencing.Run` are."""
    if not ANY_TECHNICAL.search(name.lower()):
        return False
    words = _words(name)
    return bool(_TECHNICAL.fullmatch(words)) and ("batch" in words or not is_biological(name))


def is_biological(name: str) -> bool:
    """Return whether a column is named like a trait of the patient, as `tumour_site` is."""
    return bool(_BIOLOGICAL.search(_words(name)))


def is_alteration(name: str) -> bool:
    """Return whether a column is named like a mutation or a copy number, as `TP53_mut` is."""
    return bool(_ALTERATION.search(_words(name)))


def stems(samples: Sequence[str]) -> Iterator[list[str]]:
    """Yield each way to cut a start or an end from all the names, such as P01 from P01-2."""
    parts = [_PART.findall(name) for name in samples]
    for cut in _STEMS:
        yield [" ".join(own[cut]) for own in parts]


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
