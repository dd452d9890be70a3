"""Find the wanted genes among the rows of a file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError, spell
from metafs_cli.core.text import count
from metafs_cli.data.gene_names.identify import (
    Identities,
    Identity,
    Route,
    are_entrez_ids,
    are_numbers,
    gene_named,
    identify,
)
from metafs_cli.data.gene_names.numbers import coincide, is_numbering, numbers_among
from metafs_cli.data.gene_names.spelling import gene_keys, without_probe_suffix
from metafs_cli.data.matching.merging import Data, merged, rows_of_names
from metafs_cli.data.matching.wanted import (
    AS_WRITTEN,
    PROBE_SEPARATOR,
    PROBES,
    Wanted,
    written_names,
)
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.tables.table import Aliases, listed

_ROUTES = {
    Route.NAME: "by name",
    Route.PROBE_SUFFIX: "without EPIC v2's suffix",
    Route.PROBES: "by the training data's probes",
    Route.ENSEMBL: "by Ensembl id",
    Route.ENTREZ: "by Entrez id",
    Route.SYMBOL: "by symbol",
    Route.PREVIOUS_SYMBOL: "by a previous symbol",
}
_MOST_TELLING_FIRST = (Route.PREVIOUS_SYMBOL, Route.ENTREZ, Route.ENSEMBL, Route.SYMBOL)
_FEWEST_TO_JUDGE = 50  # Fewer numbers may be Entrez ids even if nothing shows that they are.


@dataclass
class Matches:
    """Where each wanted gene is in a file."""

    names: list[str]
    """The names that were looked for. Wanted genes that match as one gene have the same name."""
    rows: list[list[int]]
    routes: list[Route]
    has_used_hgnc: bool = False

    def recorded_in(self, data: Data) -> Data:
        """Return the data with a record of how many genes were matched by which route."""
        found = {
            n: r for n, r, rows in zip(self.names, self.routes, self.rows, strict=False) if rows
        }
        routes = Counter(found.values())
        data = replace(data, matches={route: routes[route] for route in Route if routes[route]})
        if not (renamed := len(found) - routes[Route.NAME]):
            return data
        text = f"Genes were matched across different names: {describe_routes(data.matches)}."
        code = Code.GENES_MATCHED_BY_HGNC if self.has_used_hgnc else Code.GENES_MATCHED
        return data.recording(Decision(code, text, count=renamed))


def describe_routes(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[r]:,} {text}" for r, text in _ROUTES.items() if counts.get(r))


def find_genes(wanted: Wanted, data: Measurements) -> tuple[list[str], list[list[int]]]:
    """Return the names that were looked for, and each wanted gene's rows in `data`."""
    matches = match_genes(wanted, data)
    return matches.names, matches.rows


def match_genes(wanted: Wanted, data: Measurements) -> Matches:
    """Match by the names that the two files give, and then match the rest by HGNC's table."""
    matches = _by_given_names(wanted, data)
    if not all(matches.rows[: len(wanted.needed)]):
        _add_by_identity(matches, wanted, data)
    return matches


def names_any(genes: list[str], names: list[str]) -> bool:
    """Return whether any of these genes is among the names, under any of its own names."""
    empty = Measurements("", np.empty((len(names), 0)), names, [])
    return any(match_genes(Wanted(genes), empty).rows)


def with_wanted_genes(data: Data, wanted: Wanted) -> Data:
    """Return the data with exactly the wanted genes, in the order of `wanted`."""
    matches, size = match_genes(wanted, data), len(wanted.needed)
    absent = [gene for gene, rows in zip(wanted.needed, matches.rows, strict=False) if not rows]
    if references := [gene for gene in absent if gene in wanted.reference_genes]:
        raise InputError(
            f"{data.name} lacks {len(absent):,} of the assay's {count(size, 'gene')}: "
            f"{listed(absent, 30)}. It must have the reference genes ({listed(references, 30)}), "
            f"even with {spell('allow_missing_genes')}. Genes are matched by name, so add them or "
            f"rename its own ({listed(data.genes, 3)})."
        )
    if absent and not wanted.allows_missing:
        raise InputError(
            f"{data.name} lacks {len(absent):,} of the model's {count(size, 'gene')}: "
            f"{listed(absent, 30)}. Genes are matched by name, so add them or rename its own "
            f"({listed(data.genes, 3)}). If either file has probes, give their table as "
            f"{spell('platform')}. To score it without them, set {spell('allow_missing_genes')}."
        )
    data = replace(matches, names=wanted.needed).recorded_in(replace(data, lacking=tuple(absent)))
    return merged(data, wanted.names, matches.rows)


def rows_by_name(names: list[str], present: list[str]) -> list[list[int]]:
    """Return the rows of `present` that have each name.

    A name without an exact match gets the rows that differ from it only in spelling, unless
    another name matches those rows exactly.
    """
    taken = set(names)
    exact = rows_of_names([name if name in taken else "" for name in present])
    if len(exact) == len(taken):
        return [exact[name] for name in names]
    keys = gene_keys(tuple(names))
    shared = set(keys)
    pairs = zip(present, gene_keys(tuple(present)), strict=True)
    loose = rows_of_names(
        [key if key in shared and name not in taken else "" for name, key in pairs]
    )
    return [exact.get(name) or loose.get(key, []) for name, key in zip(names, keys, strict=True)]


def _by_given_names(wanted: Wanted, data: Measurements) -> Matches:
    """Match by one kind of name that both files give.

    The genes' own names are tried first, then their probes, their symbols and their other aliases.
    A later kind of name is used only if it finds clearly more genes.
    """
    ours, theirs = _namings(wanted.names, wanted.aliases), _namings(data.genes, data.aliases)
    size = len(wanted.names)
    best, most = Matches(list(ours[AS_WRITTEN]), [[] for _ in range(size)], [Route.NAME] * size), 0
    pairs = list(product(ours, theirs))
    if PROBES in ours:
        pairs.insert(1, (PROBES, AS_WRITTEN))
    for kind, other in dict.fromkeys(pairs):
        names, present = ours[kind], theirs[other]
        if 1.5 * most >= size or not _are_comparable(kind, names, other, present):
            continue
        if kind == PROBES:
            names, rows = ours[AS_WRITTEN], _rows_of_probes(names, present)
        else:
            rows = rows_by_name(names, present)
        if (found := sum(map(bool, rows))) > 1.5 * most:
            alias = other if kind == AS_WRITTEN else kind
            route = Route(alias) if alias in _ROUTES else Route.NAME
            best, most = Matches(list(names), rows, [route] * size), found
    _note_probe_suffixes(best, theirs[AS_WRITTEN])
    return best


def _namings(genes: list[str], aliases: Aliases) -> Aliases:
    return {AS_WRITTEN: genes} | dict(sorted(aliases.items(), key=lambda item: item[0] != "symbol"))


def _are_comparable(kind: str, names: list[str], other: str, present: list[str]) -> bool:
    """Return whether equal names of these two kinds mean the same gene, as numbers may not."""
    if PROBES in (kind, other):
        return other == AS_WRITTEN and not are_numbers(present)
    if {kind, other} != {AS_WRITTEN, "entrez"}:
        return kind == other or AS_WRITTEN in (kind, other)
    own, ids = (names, present) if other == "entrez" else (present, names)
    if not are_numbers(own):
        return True
    numbers = numbers_among(own)
    return not is_numbering(numbers) and (
        len(numbers) < _FEWEST_TO_JUDGE
        or coincide(numbers, numbers_among(ids))
        or are_entrez_ids(own)
    )


def _rows_of_probes(lists: list[str], present: list[str]) -> list[list[int]]:
    probes = [each.split(PROBE_SEPARATOR) for each in lists]
    found = iter(rows_by_name([probe for each in probes for probe in each], present))
    return [sorted({row for _ in each for row in next(found)}) for each in probes]


def _note_probe_suffixes(matches: Matches, present: list[str]) -> None:
    """Give replicates of an EPIC v2 probe one name, if they match the same probe."""
    for gene, (name, rows) in enumerate(zip(matches.names, matches.rows, strict=True)):
        if rows and matches.routes[gene] == Route.NAME and (other := present[rows[0]]) != name:
            probe = without_probe_suffix(name)
            if probe != name or without_probe_suffix(other) != other:
                matches.names[gene], matches.routes[gene] = probe, Route.PROBE_SUFFIX


def _add_by_identity(matches: Matches, wanted: Wanted, data: Measurements) -> None:
    """Pair the wanted genes and the rows that are still unmatched, if they are one human gene."""
    taken = {row for rows in matches.rows for row in rows}
    if len(taken) == data.n_features:
        return
    ours, theirs = _identities_of_both(wanted, data)
    found = [gene for gene, rows in enumerate(matches.rows) if rows]
    claimed = {matches.names[g] for g in found} | {one.symbol for g in found if (one := ours[g])}
    # Between two files from one array, another probe of a gene is not the probe that is lacking.
    is_one_array = 2 * sum(matches.routes[gene] == Route.NAME for gene in found) > len(ours)
    rows = rows_of_names(
        [
            one.symbol if one and row not in taken and (one.is_own_name or not is_one_array) else ""
            for row, one in enumerate(theirs)
        ]
    )
    sharers = Counter(one.symbol for one in ours if one)
    for gene, one in enumerate(ours):
        if one and not matches.rows[gene] and one.symbol in rows and one.symbol not in claimed:
            matches.rows[gene], matches.has_used_hgnc = rows[one.symbol], True
            other = theirs[rows[one.symbol][0]] or one
            routes = {one.route, other.route}
            matches.routes[gene] = min(routes, key=_MOST_TELLING_FIRST.index)
            if not (one.is_own_name and matches.names[gene]) or sharers[one.symbol] > 1:
                matches.names[gene] = one.symbol


def _identities_of_both(wanted: Wanted, data: Measurements) -> tuple[Identities, Identities]:
    """Identify both files' genes. Either side's genes can show that the other has Entrez ids."""
    names = written_names(wanted.names, wanted.aliases)
    ours: Identities = [
        _saved_identity(name, symbol) if symbol else None
        for name, symbol in zip(names, wanted.approved_symbols, strict=False)
    ] or identify(names, wanted.aliases)
    theirs = identify(
        written_names(data.genes, data.aliases),
        data.aliases,
        may_be_symbols=data.has_genes,
        expected=(one.symbol for one in ours if one),
    )
    if not any(ours) and are_numbers(names):
        ours = identify(names, wanted.aliases, expected=(one.symbol for one in theirs if one))
    return ours, theirs


def _saved_identity(name: str, symbol: str) -> Identity:
    """The symbol is looked up again, because a later table may have renamed the gene."""
    symbol = (gene_named(symbol) or [symbol])[0]
    own = gene_named(name)
    if own and own[0] == symbol:
        return Identity(*own, is_own_name=True)
    return Identity(symbol, Route.SYMBOL, is_own_name=False)
