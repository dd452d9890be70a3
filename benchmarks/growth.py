"""How time and memory grow with the job, beside what a user would write with pandas and NumPy.

    python benchmarks/growth.py [predict] [matching] [audit] [wide]

A command counts from its start to its end, imports included, and so does the user's script beside
it. The figures are the processor time and the peak memory of the better of two runs. A call from
Python is timed in this process. The largest file takes 0.3 GB of temporary disk space,
or 3 GB in `wide`, which runs only when it is named.
"""

from common import print_table, seconds_per_call  # isort: skip

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from simulated import simulate, simulated_entry

from metafs_cli import SignatureClassifier, load_signature
from metafs_cli.data.gene_names.hgnc import hgnc

METAFS = ["-m", "metafs_cli"]
SAMPLES = 50
# A new process inherits its parent's peak memory, so a small one starts and measures it.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
"""
FORMULA = """
import sys, numpy as np, pandas as pd
genes = sys.argv[2:]
table = pd.read_csv(sys.argv[1], usecols=genes, engine="pyarrow")
pd.Series(1 / (1 + np.exp(table.to_numpy() @ np.ones(len(genes))))).to_csv(sys.stdout)
"""
RENAME = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1], index_col=0, engine="pyarrow")
names = pd.read_table(sys.argv[2], usecols=["ID", "Gene Symbol"], index_col=0, skiprows=1)
table.groupby(names["Gene Symbol"]).mean().loc[sys.argv[3:]].sum().to_csv(sys.stdout)
"""


def measured(*arguments):
    command = [sys.executable, "-c", MEASURE, *map(str, arguments)]
    runs = [subprocess.run(command, capture_output=True, text=True, check=False) for _ in range(2)]
    if runs[0].returncode:
        sys.exit(runs[0].stderr)
    return "{:.2f} s, {:.2f} GB".format(*min([*map(float, run.stdout.split())] for run in runs))


def predict(folder, width=200, sizes=(1, 2_000, 20_000, 200_000)):
    values, outcome = simulate("classification", 200, width, informative=20, seed=0)
    SignatureClassifier(random_state=0).fit(values, outcome["class"]).save(folder)
    model = load_signature(folder)
    genes = list(model.get_feature_names_out())

    def formula(table):
        return 1 / (1 + np.exp(table[genes].to_numpy() @ np.ones(len(genes))))

    for rows in sizes:
        path = simulated_entry(folder, "classification", rows, width)["path"]
        ours = measured(*METAFS, "predict", folder, path)
        yield f"`predict`, {rows:,} x {width:,}", ours, measured("-c", FORMULA, path, *genes)
        table = pd.read_csv(path, engine="pyarrow").drop(columns="class")
        calls = (seconds_per_call(own, [table] * 3) for own in (model.predict_proba, formula))
        yield "The same DataFrame in Python", *(f"{1000 * seconds:,.1f} ms" for seconds in calls)


def wide(folder):
    return predict(folder, 2000, (20_000, 200_000))


def matching(folder):
    """A signature of gene symbols is applied to files that have other names in their rows."""
    ensembl = hgnc().by_ensembl
    known = list(ensembl.values())
    values, outcome = simulate("classification", 200, 2000, informative=20, seed=0)
    values.columns = known[:2000]
    model = SignatureClassifier(random_state=0).fit(values, outcome["class"])
    model.save(folder)
    path, table, rng = folder / "values.csv", folder / "names.soft", np.random.default_rng(4)
    about = {f"Note {n}": "0006468 // protein phosphorylation // inferred" for n in range(9)}
    for kind, sizes in (("Symbols", 3500), ("Ensembl ids", 3500), ("Probes", 20_000)):
        for size in (sizes, 10 * sizes):
            symbols = np.resize(known[:20_000] if kind == "Probes" else known, size)
            names = {
                "Symbols": symbols,
                "Ensembl ids": [f"{name}.7" for name in np.resize(list(ensembl), size)],
                "Probes": [f"{number}_s_at" for number in range(size)],
            }[kind]
            described = pd.DataFrame({"ID": names, **about, "Gene Symbol": symbols})
            text = described.to_csv(sep="\t", index=False)
            table.write_text(f"!platform_table_begin\n{text}!platform_table_end\n")
            levels = pd.DataFrame(rng.normal(size=(size, SAMPLES)).round(4), names).add_prefix("s")
            levels.rename_axis("gene").to_csv(path)
            options = ["--platform", table] * (kind == "Probes")
            yield (
                f"{kind}, {SAMPLES} x {size:,}",
                measured(*METAFS, "predict", folder, path, *options),
                measured("-c", RENAME, path, table, *model.get_feature_names_out()),
            )


def audit(folder):
    """Its own work: the searches are finished before it is timed. No user has a script for it."""
    datasets = [simulated_entry(folder, "classification", samples, 100) for samples in (40, 50)]
    for runs in (5, 50):
        experiment = {"datasets": datasets, "optimizers": ["pso", "gwo", "woa"], "runs": runs}
        (path := folder / "audit.yaml").write_text(json.dumps(experiment | {"iterations": 10}))
        command = [*METAFS, "audit", path, "--out", folder / f"{runs}", "--workers=1"]
        yield f"`audit`, {6 * runs} trials and their checks", measured(*command), ""


if __name__ == "__main__":
    parts = {part.__name__: part for part in (predict, matching, audit, wide)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1], help=", ".join(parts))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(name, ["Job", "metafs", "pandas and NumPy"], parts[name](Path(scratch)))
