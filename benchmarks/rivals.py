"""Whole trials (20 x 100) of the rivals and stepwise baselines on Harvard1, beside their peers.

The peers get metafs's preprocessed search rows and folds, and the fitness of plain.py. They run on
a short budget, and their time is scaled up. metafs's time includes the final model and the front.
"""

import time
import warnings
from functools import partial
from pathlib import Path

from common import print_table, seconds_per_call

# isort: split
import numpy as np
import peer
from plain import classifier_score
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import ElementwiseProblem
from pymoo.operators.crossover.pntx import SinglePointCrossover
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from trials import scored_subsets

from metafs_cli.experiment.load import build_experiment
from metafs_cli.experiment.plan import make_plan
from metafs_cli.runner.trial import TrialRunner

POPULATION = peer.POPULATION
PEER_ITERATIONS = 4
SAMPLE = 100
REPEATS = 3


def timed(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def pymoo(name, fitness, n_features, iterations):
    class Selection(ElementwiseProblem):
        def _evaluate(self, x, out, *_, **__):
            out["F"] = [fitness(x), x.sum()][: self.n_obj]

    method, crossover, n_obj = {
        "bga": (GA, UniformCrossover, 1),
        "nsga2": (NSGA2, SinglePointCrossover, 2),
    }[name]
    algorithm = method(
        POPULATION,
        sampling=BinaryRandomSampling(),
        crossover=crossover(),
        mutation=BitflipMutation(),
    )
    problem = Selection(n_var=n_features, n_obj=n_obj, xl=0, xu=1, vtype=bool)
    minimize(problem, algorithm, ("n_gen", iterations + 1), seed=0)


def plain_cso(_, fitness, n_features, __):
    rng = np.random.default_rng(0)
    x, v = rng.random((POPULATION, n_features)), np.zeros((POPULATION, n_features))
    found = np.array([fitness(position) for position in x])
    while True:  # The fitness ends the search.
        pairs = rng.permutation(POPULATION).reshape(2, -1)
        winners, losers = np.take_along_axis(pairs, found[pairs].argsort(axis=0), axis=0)
        r1, r2, r3 = rng.random((3, len(losers), n_features))
        own = x[losers]
        v[losers] = r1 * v[losers] + r2 * (x[winners] - own) + 0.1 * r3 * (x.mean(axis=0) - own)
        x[losers] = np.clip(own + v[losers], 0, 1)
        found[losers] = [fitness(position) for position in x[losers]]


class Peers:
    """Each method gives its peers' seconds for the job in which metafs scored these subsets."""

    def __init__(self, problem):
        self.values, self.codes, self.folds = problem.values, problem.outcome.codes, problem.folds
        self.score = classifier_score(self.values, self.codes, self.folds)

    def _search(self, tool, name, evaluations):
        each = peer.time_search(tool, name, self.score, len(self.values), PEER_ITERATIONS)
        return each * evaluations

    def _scoring(self, subsets):
        sample = subsets[:: max(len(subsets) // SAMPLE, 1)]
        return seconds_per_call(self.score, sample[:1] + sample) * len(subsets)

    def cso(self, _, evaluations):
        return {"a NumPy loop": self._search(plain_cso, "cso", evaluations)}

    def bga(self, _, evaluations):
        return {
            "pymoo": self._search(pymoo, "bga", evaluations),
            "NiaPy": self._search(peer.niapy, "ga", evaluations),
            "mealpy": self._search(peer.mealpy, "ga", evaluations),
        }

    def nsga2(self, _, evaluations):
        return {"pymoo": self._search(pymoo, "nsga2", evaluations)}

    def sparseea(self, subsets, _):
        return {"scoring the same subsets, without repeats": self._scoring(subsets)}

    def mrmr(self, subsets, _):
        def choose():
            relevance, _ = f_classif(self.values.T, self.codes)
            units = self.values - self.values.mean(axis=1, keepdims=True)
            units /= np.linalg.norm(units, axis=1, keepdims=True)
            gene, sums = relevance.argmax(), np.zeros(len(units))
            for _ in subsets[1:]:
                relevance[gene] = -1
                sums += np.abs(units @ units[gene]).clip(0.001)
                gene = (relevance / sums).argmax()

        return {"a NumPy loop": timed(choose) + self._scoring(subsets)}

    def sfs(self, subsets, evaluations):
        candidates = [genes[0] for genes in subsets if len(genes) == 1]
        selector = SequentialFeatureSelector(
            KNeighborsClassifier(), n_features_to_select=2, cv=PredefinedSplit(self.folds)
        )
        seconds = timed(partial(selector.fit, self.values[candidates].T, self.codes))
        return {
            "scikit-learn": seconds / (2 * len(candidates) - 1) * evaluations,
            "scoring the same subsets": self._scoring(subsets),
        }

    def rfe(self, subsets, _):
        """scikit-learn's RFE drops a fixed number of genes, so its fits run here on our sizes."""

        def eliminate():
            samples = self.values.T.copy()
            for smaller in subsets[1:]:
                weights = SVC(kernel="linear").fit(samples, self.codes).coef_
                samples = samples.take(np.argsort((weights**2).sum(axis=0))[-len(smaller) :], 1)

        return {"scikit-learn": timed(eliminate) + self._scoring(subsets)}


def rows():
    names = [name for name in vars(Peers) if not name.startswith("_")]
    document = {"datasets": ["lung_harvard1"], "optimizers": names, "runs": 1}
    experiment = build_experiment(document, Path(), "rivals", "rivals")
    runner = TrialRunner(experiment.datasets["lung_harvard1"])
    for job in make_plan(experiment, {}).jobs:
        name, run = job.entry.optimizer, runner.run_for(job)
        evaluations = runner(job).evaluations  # This also compiles.
        ours = np.median([timed(partial(runner, job)) for _ in range(REPEATS)])
        peers = getattr(Peers(run.problem), name)(scored_subsets(job, run), evaluations)
        tool = min(peers, key=peers.get)
        yield f"`{name}`", f"{ours:.3f}", tool, f"{peers[tool]:.1f}", f"{peers[tool] / ours:.0f}x"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    columns = ["", "metafs, s", "Fastest peer", "Peer, s", "Speed-up"]
    print_table("Rivals and stepwise baselines on Harvard1", columns, rows())
