"""The key `platform`: turn a file's probes into genes."""

import re
from dataclasses import replace
from pathlib import Path

from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError, spell
from metafs_cli.core.text import count
from metafs_cli.data.gene_names.identify import are_entrez_ids, are_numbers
from metafs_cli.data.matching.finding import find_genes, rows_by_name
from metafs_cli.data.matching.merging import Data, means_of_rows, merged, rows_of_names
from metafs_cli.data.matching.wanted import PROBE_SEPARATOR, PROBES, Wanted, written_names
from metafs_cli.data.readers.platform import Platform, read_platform
from metafs_cli.data.tables.table import listed

_KINDS = ("symbol", "entrez", "ensembl")
# Small RNAs and unnamed loci lie within other genes, and annotations list them beside their host,
# as in "DDR1 /// MIR4640". The probe measures the host.
_BYSTANDER = re.compile(r"(MIR|MIRLET|SNOR[AD]|LOC)\d.*|[A-Z]{1,2}\d{5,6}\.\d+", re.IGNORECASE)


def with_gene_names(data: Data, platform: str | None) -> Data:
    """Apply the platform's table to training data, or else note if its numbers are Entrez ids.

    That is judged on the whole file, because a few chosen genes would be too little evidence.
    """
    if platform:
        return with_platform(data, platform)
    names = written_names(data.genes, data.aliases)
    if "entrez" in data.aliases or not are_entrez_ids(names):
        return data
    return replace(data, aliases=data.aliases | {"entrez": [n.removeprefix("X") for n in names]})


def with_platform(data: Data, path: str | None, model: Wanted | None = None) -> Data:
    """Return the data with one feature for each gene, which is the mean of the gene's probes.

    If the table describes the probes of `model`, the data get the model's names instead.
    """
    if not path:
        return data
    names = written_names(data.genes, data.aliases)
    platform = read_platform(Path(path), [*names, *(model.names if model else ())])
    probes = list(platform)
    probe_of = _probes_of_rows(probes, names)
    is_described = 2 * len(probe_of) >= min(len(names), len(probes))
    if model and _has_probes(model, probes):
        return data if is_described else _as_probes_of(model, data, platform)
    if not is_described:
        raise InputError(
            f"{path} has only {len(probe_of):,} of the {count(len(names), 'feature')} of "
            f"{data.name} ({listed(names, 3)}). Its own probes are {listed(probes, 3)}. Give the "
            f"table of the array that was used, or remove {spell('platform')}."
        )
    annotation = [platform.get(probe_of.get(row, ""), {}) for row in range(len(names))]
    genes = rows_of_names([_gene_of(each) for each in annotation])
    if not genes:
        raise InputError(
            f"{path} gives no single gene for any probe of {data.name}. Check that it has a "
            "column of gene symbols, Entrez ids or Ensembl ids."
        )
    aliases = {
        kind: [
            _only({n for r in rows for n in annotation[r].get(kind, ())}) for rows in genes.values()
        ]
        for kind in _KINDS[1:]
    }
    aliases = {kind: names for kind, names in aliases.items() if any(names)}
    aliases[PROBES] = [
        PROBE_SEPARATOR.join(sorted({probe_of[row] for row in rows})) for rows in genes.values()
    ]
    used = sum(map(len, genes.values()))
    without_gene = sum(not annotation[row] for row in probe_of)
    excluded = {
        "with no gene": without_gene,
        "with several genes": len(probe_of) - used - without_gene,
        "that the table lacks": len(names) - len(probe_of),
    }
    text = (
        f"{Path(path).name} turns {count(used, 'probe')} into {count(len(genes), 'gene')}, each "
        "the mean of its probes."
    )
    if reasons := [f"{number:,} {reason}" for reason, number in excluded.items() if number]:
        text += f" The other features are excluded: {', '.join(reasons)}."
    return replace(
        data,
        values=means_of_rows(data.values, list(genes.values())),
        genes=list(genes),
        aliases=aliases,
        file_values=data.all_values(),
        has_genes=True,
    ).recording(Decision(Code.PROBES_AVERAGED, text, "platform", used))


def _probes_of_rows(probes: list[str], names: list[str]) -> dict[int, str]:
    if set(names) <= set(probes):
        return dict(enumerate(names))
    pairs = zip(probes, rows_by_name(probes, names), strict=True)
    return {row: probe for probe, rows in pairs for row in rows}


def _has_probes(model: Wanted, probes: list[str]) -> bool:
    """Return whether the model's genes are these probes. Numbers could be anything."""
    if PROBES in model.aliases or are_numbers(model.names):
        return False
    return 2 * sum(map(bool, rows_by_name(model.genes, probes))) > len(model.genes)


def _as_probes_of(model: Wanted, data: Data, platform: Platform) -> Data:
    """Let each of the file's genes stand in for the model's probes of that gene."""
    probes = list(platform)
    genes = [
        _gene_of(platform[probes[rows[0]]]) if rows else ""
        for rows in rows_by_name(model.names, probes)
    ]
    wanted = Wanted.listed(sorted(set(genes) - {""}))
    rows_of = dict(zip(wanted.genes, find_genes(wanted, data)[1], strict=True))
    pairs = zip(model.names, genes, strict=True)
    found = {probe: rows for probe, gene in pairs if (rows := rows_of.get(gene))}
    if not found:
        return data
    text = f"Its genes stand in for {count(len(found), 'probe')} of the training data."
    data = replace(merged(data, list(found), list(found.values())), aliases={})
    return data.recording(Decision(Code.GENES_MATCHED, text, "platform", len(found)))


def _gene_of(annotation: dict[str, set[str]]) -> str:
    """Return the name of the one gene that a probe measures, or '' if it has none or several."""
    names = next((annotation[kind] for kind in _KINDS if kind in annotation), set())
    return _only(names) or _only({name for name in names if not _BYSTANDER.fullmatch(name)})


def _only(names: set[str]) -> str:
    return next(iter(names)) if len(names) == 1 else ""
