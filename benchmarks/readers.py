"""Each reader, validation included, beside the library call that only parses the same file.

python benchmarks/readers.py            the usual sizes
python benchmarks/readers.py samples    how time and memory grow with ten times the samples
python benchmarks/readers.py genes      the same with ten times the genes
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from common import print_table, seconds_per_call

# isort: split
import numpy as np
import pandas as pd
import rdata
from scipy.io import arff, loadmat, savemat
from simulated import simulate

from metafs_cli.data.load import load
from metafs_cli.data.sources.keys import DataSource

SAMPLES, GENES, FILES = 60, 5_000, 1_000
EXCEL_COLUMNS = 16_384


def write_files(folder, n_samples=SAMPLES, n_genes=GENES):
    """Each file's name, with the library call that parses it."""
    genes, outcome = simulate("classification", n_samples, n_genes, informative=5, seed=2)
    table, labels = pd.concat([genes, outcome], axis=1), outcome["class"]
    rows = table.to_csv(index=False, header=False)
    turned = genes.T.add_prefix("s").rename_axis("ID_REF")

    table.to_csv(folder / "a.csv", index=False)
    table.to_csv(folder / "a.tsv.gz", sep="\t", index=False)
    if n_genes < EXCEL_COLUMNS:
        table.to_excel(folder / "a.xlsx", index=False)
    table.to_parquet(folder / "a.parquet")
    savemat(folder / "a.mat", {"X": genes.to_numpy(), "Y": (labels == "case").to_numpy(int)})
    rdata.write_rds(folder / "a.rds", table)
    attributes = "".join(f"@attribute {gene} numeric\n" for gene in genes)
    texts = {
        "a.arff": f"@relation a\n{attributes}@attribute class {{case,control}}\n@data\n{rows}",
        "a.names": "case, control.\n" + "".join(f"{gene}: continuous.\n" for gene in genes),
        "a.data": rows,
        "a.gct": f"#1.2\n{n_genes}\t{n_samples}\n"
        + turned.assign(Description="na")[["Description", *turned]].to_csv(sep="\t"),
        "a.cls": f"{n_samples} 2 1\n# {' '.join(labels.unique())}\n{' '.join(labels)}\n",
        "a_series_matrix.txt": "\t".join(["!Sample_characteristics_ch1", *("is: " + labels)])
        + "\n!series_matrix_table_begin\n"
        + turned.to_csv(sep="\t")
        + "!series_matrix_table_end\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return {
        "a.csv": ("pandas", pd.read_csv),
        "a.tsv.gz": ("pandas", pd.read_table),
        "a.xlsx": ("pandas, calamine", lambda path: pd.read_excel(path, engine="calamine")),
        "a.parquet": ("pandas", pd.read_parquet),
        "a.arff": ("SciPy", arff.loadarff),
        "a.mat": ("SciPy", loadmat),
        "a.rds": ("rdata", rdata.read_rds),
        "a.data": ("pandas", lambda path: pd.read_csv(path, header=None)),
        "a.gct": ("pandas", lambda path: pd.read_table(path, skiprows=2)),
        "a_series_matrix.txt": ("pandas", lambda path: pd.read_table(path, comment="!")),
    }


def write_exports(folder, times=(1, 1), n_files=FILES):
    """Each export's name, with its shape as genes and samples, and how pandas parses it."""
    rng = np.random.default_rng(3)

    def shape(n_genes, n_samples):
        return n_genes * times[1], n_samples * times[0]

    def values(*usual):
        n_genes, n_samples = shape(*usual)
        levels = rng.lognormal(6, 1.5, (n_genes, 1)) * rng.lognormal(0, 0.5, (n_genes, n_samples))
        genes = pd.Index([f"ENSG{n:011}" for n in range(n_genes)])
        return pd.DataFrame(levels.round(3), genes).add_prefix("s")

    def long(table, gene, sample, value):
        return table.rename_axis(index=gene, columns=sample).unstack().rename(value).reset_index()

    wide = values(GENES, SAMPLES)
    kinds = {"Peptides": wide % 20 // 1, "Intensity": wide // 1, "LFQ intensity": wide // 1}
    maxquant = pd.concat([one.add_prefix(f"{kind} ") for kind, one in kinds.items()], axis=1)
    maxquant.rename_axis("Protein IDs").to_csv(folder / "MaxQuant", sep="\t")
    illumina = pd.concat(
        [wide.add_suffix(".AVG_Signal"), (wide % 1).round(3).add_suffix(".Detection Pval")], axis=1
    )
    illumina.rename_axis("PROBE_ID").to_csv(folder / "GenomeStudio", sep="\t")
    npx = long(np.log2(values(1500, 300)).round(4), "Assay", "SampleID", "NPX")
    npx.assign(
        OlinkID=npx.Assay, Panel="Oncology", PlateID="p1", QC_Warning="PASS", LOD=1.5
    ).to_csv(folder / "Olink, long", sep="\t", index=False)
    wells = pd.concat(
        long(35 - np.log2(values(96, 300)).round(3), "Target Name", "Sample Name", "CT").round(3)
        for _ in range(3)
    )
    wells.assign(Task="UNKNOWN", Reporter="FAM").to_csv(
        folder / "qPCR, long", sep="\t", index=False
    )
    exports = {
        "MaxQuant": (GENES, SAMPLES),
        "GenomeStudio": (GENES, SAMPLES),
        "Olink, long": (1500, 300),
        "qPCR, long": (96, 300),
    }
    found = {name: (shape(*usual), pd.read_table) for name, usual in exports.items()}

    def each_file(path, **options):
        return [pd.read_table(file, **options) for file in path.iterdir()]

    counts = values(GENES, n_files)
    for name in ("HTSeq folder", "salmon folder"):
        (folder / name).mkdir()
    for sample, reads in counts.items():
        text = reads.astype(int).to_csv(sep="\t", header=False) + "__alignment_not_unique\t9\n"
        (folder / "HTSeq folder" / f"{sample}.counts").write_text(text)
        quant = {"Length": 1500, "EffectiveLength": 1351.25, "TPM": reads, "NumReads": reads}
        pd.DataFrame(quant).rename_axis("Name").to_csv(
            folder / "salmon folder" / f"{sample}.sf", sep="\t"
        )
    return found | {
        "HTSeq folder": (shape(GENES, n_files), partial(each_file, header=None)),
        "salmon folder": (shape(GENES, n_files), each_file),
    }


def with_labels(path, n_samples):
    labels = path.with_name(f"labels{n_samples}.csv")
    samples = [f"s{number}" for number in range(n_samples)]
    pd.Series(np.resize(["a", "b"], n_samples), samples, name="class").to_csv(labels)
    return DataSource(path=str(path), labels_file=str(labels))


def export_row(path, shape, parse):
    source = with_labels(path, shape[1])
    labels = source.labels_file
    assert load(source).values.shape == shape
    ours = seconds_per_call(load, [source] * 3)
    theirs = seconds_per_call(lambda file: (parse(file), pd.read_csv(labels)), [path] * 3)
    size = f"{shape[1]:,} x {shape[0]:,}"
    return path.name, size, f"{1000 * ours:,.0f}", f"{1000 * theirs:,.0f}", f"{ours / theirs:.2f}"


def row(path, library, parse):
    source = DataSource(path=str(path))
    assert load(source).values.shape == (GENES, SAMPLES)
    ours, theirs = seconds_per_call(load, [source] * 3), seconds_per_call(parse, [path] * 3)
    return f"`{path.name[1:]}`", f"{1000 * ours:,.0f}", f"{1000 * theirs:,.0f} ({library})"


def cost(source):
    """Return the processor's seconds for the quicker of two loads, and the MB that one adds."""
    before, seconds, peaks = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, [], []
    for _ in range(2):
        start = time.process_time()
        load(source)
        seconds.append(time.process_time() - start)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return min(seconds), (peaks[0] - before) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def sources(folder, times):
    folder.mkdir()
    files = [folder / name for name in write_files(folder, SAMPLES * times[0], GENES * times[1])]
    found = {f"`{path.name[1:]}`": DataSource(path=str(path)) for path in files if path.exists()}
    exports = write_exports(folder, times, SAMPLES)
    return found | {
        name: with_labels(folder / name, size[1]) for name, (size, _) in exports.items()
    }


def growth_rows(folder, times):
    # Each load has a process of its own, which starts as a copy of one with all the imports.
    context = get_context("forkserver")
    context.set_forkserver_preload(["__main__", "pyarrow.compute", "pyarrow.parquet"])
    small, large = sources(folder / "small", (1, 1)), sources(folder / "large", times)
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, source in large.items():
            (quick, least), (slow, most) = pool.map(cost, [small[name], source])
            yield (
                name,
                f"{quick:.2f}",
                f"{slow:.2f}",
                f"{slow / quick:.1f}",
                f"{least:.0f}",
                f"{most:.0f}",
            )


def main(grown=None):
    with tempfile.TemporaryDirectory() as name:
        if grown:
            print_table(
                f"Reading ten times the {grown}",
                ["File", "Usual, s", "Tenfold, s", "Ratio", "Usual, MB", "Tenfold, MB"],
                growth_rows(Path(name), {"samples": (10, 1), "genes": (1, 10)}[grown]),
            )
            return
        print_table(
            f"Reading {SAMPLES} x {GENES:,}",
            ["File", "metafs, ms", "Parsing alone, ms"],
            (row(Path(name, file), *peer) for file, peer in write_files(Path(name)).items()),
        )
        print_table(
            "Reading instruments' exports",
            ["Export", "Samples x genes", "metafs, ms", "pandas alone, ms", "Ratio"],
            (export_row(Path(name, file), *one) for file, one in write_exports(Path(name)).items()),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
