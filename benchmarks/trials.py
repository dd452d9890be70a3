"""One trial as `metafs run` does it, with its processor time and the subsets that it proposed."""

import time

from simulated import simulated_entry

from metafs_cli.core import clock
from metafs_cli.core.seeds import generator
from metafs_cli.experiment.load import build_experiment
from metafs_cli.experiment.plan import make_plan
from metafs_cli.runner.search import run_search
from metafs_cli.runner.trial import TrialRunner

PAPER_A = ["maoa", "aoa", "pso", "gwo", "mfo", "firefly", "woa"]
PAPER_B = ["iao", "ao", "firefly", "ssa", "ga", "pso", "de", "mfo", "woa"]
SHAPES = [(50, 1_500), (60, 20_000), (400, 1_200)]


def shapes(folder, task):
    """A small, a wide and a tall simulated dataset."""
    return {f"{n} x {genes:,}": simulated_entry(folder, task, n, genes) for n, genes in SHAPES}


def prepare_runs(folder, dataset, optimizer, **keys):
    document = {"datasets": [dataset], "optimizers": [optimizer]} | keys
    experiment = build_experiment(document, folder, "bench", "bench")
    jobs = make_plan(experiment, {}).jobs
    return jobs, TrialRunner(experiment.datasets[jobs[0].entry.dataset])


def prepare(folder, dataset, optimizer="pso", **keys):
    (job,), runner = prepare_runs(folder, dataset, optimizer, runs=1, **keys)
    return job, runner


def timed(job, runner):
    """A trial's seconds, with its final model and its front, and its evaluations.

    The trial is run again if it had to compile or load any code.
    """
    runner.run_for(job)
    paused, start = time.perf_counter() - clock.now(), time.process_time()
    evaluations = runner(job).evaluations
    seconds = time.process_time() - start
    if time.perf_counter() - clock.now() - paused > 0.01 * seconds:
        return timed(job, runner)
    return seconds, evaluations


def scored_subsets(job, run):
    """The genes of each subset that a search scores, without those that it remembers."""
    scorer, subsets = job.pipeline.model.bind(run.problem), []
    score, scorer.compiled = scorer.score, lambda _: None
    scorer.score = lambda subset: subsets.append(subset.genes) or score(subset)
    rng = generator(run.problem.seed, "optimizer")
    run_search(job.optimizer.build(), run.problem, scorer, budget=job.budget, rng=rng)
    return subsets


def even_sample(items, size):
    step = max(len(items) // size, 1)
    return items[step // 2 :: step]
