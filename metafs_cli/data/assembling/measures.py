"""Keep one column for each sample, where a table of unknown layout has several.

Columns such as S1.signal and S1.pvalue are two measures of one sample, while P1_tumour and
P1_normal are two samples. The names show which columns belong together, and the words in them or
the values show which case it is.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import spell
from metafs_cli.core.text import count
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.annotation import words_of
from metafs_cli.data.tables.cells import fold
from metafs_cli.data.tables.spellings import IdentifierIndex
from metafs_cli.data.tables.table import Table, listed

Families = dict[str, list[int]]
"""The columns of each kind, by the part of the name that they share."""

_QUALITY = re.compile(
    r"\b(detection|[pq] ?val(ue)?s?|fdr|std ?(err|dev)\w*|stdev|sd|sem|cv|error|variance|n?beads"
    r"|flags?|calls?|quality|qc|score|conf(idence)?|peptides|psms?|coverage|snr|background)\b"
)
_QUANTITY = re.compile(
    r"\b((read|raw|norm) ?)?(counts?|reads|tpm|[fr]pkm|cpm|signal|intensity|abundance|ibaq|lfq"
    r"|area|height|ratio|beta|(un)?methylated)\b"
)
_SEPARATOR = re.compile(r"[\W_]+")
_UNNAMED = re.compile(r"^Unnamed: \d+$")
_REPEAT_NUMBER = re.compile(r"(\.+|__)\d+$")
_PLAIN = "*"  # the kind of the columns that have only a sample's name
_NO_NAME = "unnamed"
_GENES_SEEN = 2000


def further_measures(
    table: Table, columns: list[int], keys: FileKeys, labelled: IdentifierIndex
) -> tuple[Table, list[int]]:
    """Return the table with a record of the excluded columns, and the columns that are samples."""
    if keys.layout == "none" or not table.has_header or len(columns) < 2:
        return table, columns
    families = _families([table.names[column] for column in columns])
    families = {name: [columns[place] for place in places] for name, places in families.items()}
    if not families:
        return table, columns
    ignored = {n: name for n in keys.ignore or () for name in families if fold(n) == fold(name)}
    kept = {name: own for name, own in families.items() if name not in ignored.values()}
    with_labels = [
        name
        for name, own in kept.items()
        if 2 * sum(map(bool, labelled.same([table.names[c] for c in own]))) > len(own)
    ]
    if len(kept) > 1 and len(with_labels) < 2 and _are_measures(table, kept):
        usable = with_labels or [name for name in kept if not _QUALITY.search(words_of(name))]
        if len(usable) != 1:
            raise table.error(
                "each sample seems to have several columns, which hold different measures "
                f"({listed(table.names[own[0]] or _NO_NAME for own in kept.values())}). Keep one "
                f"kind, as with {spell('ignore', list(kept)[1:7])}. If every "
                f"column is a sample, set {spell('layout', 'none')}."
            )
        kept = {usable[0]: kept[usable[0]]}
    dropped = {column for name in families.keys() - kept.keys() for column in families[name]}
    if not dropped or not kept:
        return table, columns
    samples = [column for column in columns if column not in dropped]
    names = [name for name in families if name not in kept]
    size = count(len(dropped), "column")
    text = f"Excluded as further measures of the samples: {size} ({listed(names)})."
    return replace(
        table,
        names=_without_family(table.names, kept, labelled) if len(kept) == 1 else table.names,
        left_out=table.left_out | dict.fromkeys(ignored, "ignored"),
        decisions=(
            *table.decisions,
            Decision(Code.FURTHER_MEASURES_EXCLUDED, text, "layout", len(dropped)),
        ),
    ), samples


def _families(names: list[str]) -> Families:
    """Sort the columns into kinds, if each sample has one column of every kind."""
    if len(set(names)) == len(names) and all(_is_measure(n) and _is_only_measure(n) for n in names):
        return {name: [place] for place, name in enumerate(names)}
    return (
        _by_repeated_name(names) or _by_affix(names, at_end=True) or _by_affix(names, at_end=False)
    )


def _by_repeated_name(names: list[str]) -> Families:
    """Find columns such as S1, p-value, S2, p-value, whose names R or pandas may have numbered."""
    plain = [_UNNAMED.sub("", _REPEAT_NUMBER.sub("", name)) or _NO_NAME for name in names]
    for period in range(2, min(len(names) // 2, 8) + 1):
        kinds = plain[1:period]
        if (
            len(names) % period == 0
            and plain[0] not in kinds
            and all(set(plain[place::period]) == {kind} for place, kind in enumerate(kinds, 1))
            and len(set(names[::period])) == len(names) // period
        ):
            families = {_PLAIN: list(range(0, len(names), period))}
            for place, kind in enumerate(kinds, 1):
                families.setdefault(kind, []).extend(range(place, len(names), period))
            return families
    return {}


def _by_affix(names: list[str], *, at_end: bool) -> Families:
    """Find the endings, or the beginnings, that all the samples' names occur with."""
    turned = names if at_end else [name[::-1] for name in names]
    stems: dict[str, dict[str, int]] = defaultdict(dict)
    for place, name in enumerate(turned):
        stems[name][""] = place
        for found in _SEPARATOR.finditer(name, 1):
            stems[name[: found.start()]][name[found.start() :]] = place
    kinds: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for stem, affixes in stems.items():
        if 1 < len(affixes) <= 12:
            kinds[tuple(sorted(affixes))].append(stem)
    for shared, own in sorted(kinds.items(), key=lambda kind: len("".join(kind[0]))):
        labels = [(affix if at_end else affix[::-1]).strip("._-: ") or _PLAIN for affix in shared]
        # In S1.signal, either part could be the kind. It is the measure, or else the rarer part.
        is_kind = any(map(_is_measure, labels)) or len(shared) < len(own)
        if is_kind and len(own) > 1 and len(shared) * len(own) >= 0.9 * len(names):
            places = ([stems[stem][affix] for stem in own] for affix in shared)
            return dict(sorted(zip(labels, places, strict=True), key=lambda item: item[1]))
    return {}


def _is_measure(name: str) -> bool:
    return bool(_QUALITY.search(words_of(name)) or _QUANTITY.search(words_of(name)))


def _is_only_measure(name: str) -> bool:
    """Tell 'log TPM' from 'count 2' and 'tumour counts', which name samples as well."""
    return not re.search(r"\d|[a-z]{4}", _QUALITY.sub("", _QUANTITY.sub("", words_of(name))))


def _are_measures(table: Table, families: Families) -> bool:
    """Tell whether the kinds are named as measures, or hold values of quite different sizes."""
    names = [name for name in families if name != _PLAIN]
    are_named = all(_is_measure(name) and _is_only_measure(name) for name in names)
    if _NO_NAME in names or are_named:
        return True
    some = table.numbers[:: max(1, len(table) // _GENES_SEEN)]
    ranges = []
    for columns in families.values():
        values = some[:, columns[:50]]
        if len(values := values[np.isfinite(values) & (values != 0)]):
            ranges.append(np.quantile(values, [0.1, 0.9]))
    return (
        len(table) >= 10
        and len(ranges) > 1
        and max(r[0] for r in ranges) > min(r[1] for r in ranges)
    )


def _without_family(names: list[str], kept: Families, labelled: IdentifierIndex) -> list[str]:
    """Name the samples without their measure, unless the labels have the whole names."""
    (family, columns), names = next(iter(kept.items())), list(names)
    if len(columns) > 1 and not any(labelled.same([names[column] for column in columns])):
        affix = re.compile(rf"^{re.escape(family)}[\W_]+|[\W_]+{re.escape(family)}$")
        for column in columns:
            names[column] = affix.sub("", names[column])
    return names
