"""Whole trials (20 x 100) beside the fastest peer that does the same job, on one core each.

The peers get metafs's preprocessed search rows and folds, and the fitness of plain.py. Where no
peer has the method, the plain loop scores an even sample of the very subsets that metafs scored.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

from common import LUNG, SURVIVAL, print_table, seconds_per_call

# isort: split
import numpy as np
from plain import classifier_score
from trials import PAPER_A, PAPER_B, even_sample, prepare, scored_subsets, shapes, timed

from metafs_cli.core.subset import Subset

PEERS = ("NiaPy", "mealpy")
SAMPLE = 8
SHORT_ITERATIONS = 2  # Outside the headline, the peers' time is scaled up from this many.


class Bench:
    def __init__(self, peers, folder):
        self.folder = folder
        self._peer = subprocess.Popen(
            [peers, Path(__file__).with_name("peer.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def theirs(self, job, runner, subsets=(), tools=PEERS, iterations=SHORT_ITERATIONS):
        """The fastest tool, and its seconds per evaluation."""
        problem, method = runner.run_for(job).problem, job.pipeline
        outcome = {
            k: own for k, own in vars(problem.outcome).items() if isinstance(own, np.ndarray)
        }
        if "values" in outcome:
            outcome = {"target": outcome["values"]}
        np.savez(self.folder / "data.npz", values=problem.values, folds=problem.folds, **outcome)
        request = {
            "data": str(self.folder / "data.npz"),
            "fitness": {
                "model": method.model.name,
                "metric": method.metric,
                "resample": method.resample,
            },
            "optimizer": job.optimizer.origin.name,
            "tools": tools,
            "iterations": iterations,
            "subsets": [genes.tolist() for genes in even_sample(subsets, SAMPLE)],
        }
        print(json.dumps(request), file=self._peer.stdin, flush=True)
        return min(json.loads(self._peer.stdout.readline()).items(), key=lambda item: item[1])

    def cell(self, dataset, optimizer="pso", tools=PEERS, **keys):
        """The speed-up, and its cell: with the peer's initial, and metafs's seconds."""
        job, runner = prepare(self.folder, dataset, optimizer, **keys)
        seconds, evaluations = timed(job, runner)
        tool, each = self.theirs(job, runner, scored_subsets(job, runner.run_for(job)), tools)
        speedup = each * evaluations / seconds
        return speedup, f"{speedup:,.{int(speedup < 10)}f}x {tool[0].upper()} ({seconds:.2f})"

    def grid(self, title, datasets, rows, tools=PEERS):
        """`rows` maps each row's name to the keys of its experiment."""
        speedups = []

        def lines():
            for name, keys in rows.items():
                cells = [self.cell(dataset, tools=tools, **keys) for dataset in datasets.values()]
                speedups.extend(speedup for speedup, _ in cells)
                yield name, *(text for _, text in cells)

        print_table(
            f"{title}: speed-up over NiaPy, mealpy or plain code (metafs's seconds)",
            ["", *datasets],
            lines(),
        )
        print(f"\nGeometric mean {geometric_mean(speedups):,.0f}x; lowest {min(speedups):,.1f}x.")


def headline(bench):
    def rows():
        for name in LUNG:
            job, runner = prepare(bench.folder, name)
            pso, evaluations = timed(job, runner)
            sieve, _ = timed(*prepare(bench.folder, name, "sieve"))
            _, each = bench.theirs(job, runner, tools=["NiaPy"], iterations=100)
            niapy = each * evaluations
            yield name, f"{niapy:.1f}", *(f"{s:.2f} ({niapy / s:,.0f}x)" for s in (pso, sieve))

    columns = ["Dataset", "NiaPy's PSO, s", "`pso`, s", "`sieve`, s"]
    print_table("A whole trial, both sides at the full budget", columns, rows())


def evaluation(bench):
    def row(name):
        job, runner = prepare(bench.folder, name)
        problem, rng = runner.run_for(job).problem, np.random.default_rng(0)
        n_features = len(problem.values)
        subsets = [np.sort(rng.choice(n_features, 30, replace=False)) for _ in range(2000)]
        scorer = job.pipeline.model.bind(problem)
        ours = seconds_per_call(lambda g: scorer.score(Subset.from_genes(g, n_features)), subsets)
        plain = classifier_score(problem.values, problem.outcome.codes, problem.folds)
        theirs = seconds_per_call(plain, subsets[:200])
        return name, f"{1e6 * theirs:,.0f}", f"{1e6 * ours:.1f}", f"{theirs / ours:,.0f}x"

    columns = ["Dataset", "scikit-learn, µs", "metafs, µs", "Speed-up"]
    print_table("One evaluation of 30 fresh genes", columns, map(row, LUNG))


def by_optimizer(names):
    return {f"`{name}`": {"optimizer": name} for name in names}


def paper_a(bench):
    bench.grid("KNN on the lung sets", {name: name for name in LUNG}, by_optimizer(PAPER_A))


def paper_b(bench):
    bench.grid("Cox on the survival sets", {name: name for name in SURVIVAL}, by_optimizer(PAPER_B))


def others(bench):
    rows = by_optimizer(["hho", "sma", "random", "sfe", "unibfs"])
    bench.grid("KNN on simulated data", shapes(bench.folder, "classification"), rows)
    rows = by_optimizer(["pso", "aoa"])
    bench.grid("Cox on simulated data", shapes(bench.folder, "survival"), rows)


def regression(bench):
    rows = by_optimizer(["pso", "gwo", "ga", "de"])
    datasets = shapes(bench.folder, "regression")
    bench.grid("Ridge regression on simulated data", datasets, rows, ["NiaPy"])


def auc(bench):
    def cell(dataset, optimizer):
        def seconds(metric):
            trial = prepare(bench.folder, dataset, optimizer, fitness={"metric": metric})
            return min(timed(*trial)[0] for _ in range(3))

        return f"{seconds('auc') / seconds('accuracy'):.2f}"

    datasets = shapes(bench.folder, "classification") | {name: name for name in LUNG[-1:]}
    print_table(
        "A KNN trial on `auc`, as a multiple of one on accuracy",
        ["", *datasets],
        (
            (f"`{name}`", *(cell(d, name) for d in datasets.values()))
            for name in ("pso", "gwo", "woa", "sfe")
        ),
    )


def settings(bench):
    rows = {"metric: mcc": {"fitness": {"metric": "mcc"}}, "resample: smote": {"resample": "smote"}}
    rows |= {f"model: {name}": {"model": name} for name in ("svm", "bayes", "logistic")}
    rows |= {f"model: {m}, 20 x 2": {"model": m, "iterations": 2} for m in ("tree", "forest")}
    bench.grid("PSO with other settings", shapes(bench.folder, "classification"), rows, tools=[])
    rows = {"metric: partial_likelihood": {"fitness": {"metric": "partial_likelihood"}}}
    bench.grid("PSO with Cox", shapes(bench.folder, "survival"), rows, tools=[])


def main():
    parts = (headline, evaluation, paper_a, paper_b, others, regression, auc, settings)
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the peers' Python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.peers, Path(folder))
        for name in options.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
