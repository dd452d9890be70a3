"""NiaPy's own PSO through metafs and with a scikit-learn fitness; and what fronts cost a trial."""

import time
from pathlib import Path
from unittest.mock import patch

from common import print_table

# isort: split
import numpy as np
from niapy.algorithms.basic import ParticleSwarmAlgorithm
from niapy.problems import Problem
from niapy.task import Task
from plain import classifier_score
from trials import prepare

from metafs_cli.runner import fitness, trial

DATASET = "lung_harvard1"
PEER_EVALUATIONS = 300


def warmed(optimizer, dataset=DATASET):
    job, runner = prepare(Path(), dataset, optimizer)
    runner(job)  # This compiles, and prepares the run.
    return job, runner


class Stopwatch:
    """Adds up the time that some functions take."""

    seconds = 0.0

    def timing(self, function):
        def timed(*arguments):
            start = time.process_time()
            result = function(*arguments)
            self.seconds += time.process_time() - start
            return result

        return timed


def niapy_row():
    job, runner = warmed("niapy:ParticleSwarmAlgorithm")
    ours, theirs = Stopwatch(), Stopwatch()
    evaluations = ours.timing(runner)(job).evaluations
    run = runner.run_for(job).problem
    score = classifier_score(run.values, run.outcome.codes, run.folds)

    class Selection(Problem):
        def _evaluate(self, x):
            genes = np.flatnonzero(x >= 0.5)
            return 0.99 * (1 - score(genes)) + 0.01 * len(genes) / len(x)

    task = Task(Selection(len(run.values), 0, 1), max_evals=PEER_EVALUATIONS)
    theirs.timing(ParticleSwarmAlgorithm(population_size=20, seed=0).run)(task)
    alone = theirs.seconds * evaluations / PEER_EVALUATIONS
    yield DATASET, f"{ours.seconds:.1f}", f"{alone:.1f}", f"{alone / ours.seconds:.1f}x"


def replay(scored):
    front = fitness.ParetoFront(sign=1)
    for subset, score in scored:
        front.add(subset, score)


def front_rows():
    for dataset in (DATASET, "lung_michigan", "dlbcl"):
        for optimizer in ("pso", "gwo", "sfe", "nsga2"):
            job, runner = warmed(optimizer, dataset)
            whole, keeping, scoring = Stopwatch(), Stopwatch(), Stopwatch()
            with patch.object(trial, "add_front", scoring.timing(trial.add_front)):
                points = len(whole.timing(runner)(job).front.n_selected)
            # One call is too short to time, so a trial's calls are noted and then made again.
            with patch.object(fitness.ParetoFront, "add") as noted:
                runner.run_for(job).search(job.optimizer.build(), job.budget, job.pipeline)
            keeping.timing(replay)([call.args for call in noted.call_args_list])
            shares = (f"{part.seconds / whole.seconds:.1%}" for part in (keeping, scoring))
            yield dataset, optimizer, f"{whole.seconds:.2f}", points, *shares


if __name__ == "__main__":
    columns = ["Data", "Through metafs (s)", "With scikit-learn (s)", "Speed-up"]
    print_table("NiaPy's PSO, 20 x 100", columns, niapy_row())
    columns = ["Data", "Optimizer", "Trial (s)", "Points", "Keeping", "Scoring held-out"]
    print_table("The front's share of a trial", columns, front_rows())
