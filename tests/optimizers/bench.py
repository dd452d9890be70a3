"""An optimizer on a test bench: a made-up fitness, and every candidate on record."""

from types import SimpleNamespace

import numpy as np

from metafs_cli.core.seeds import generator
from metafs_cli.core.task import task_named
from metafs_cli.kernels.compiling.structs import Callback
from metafs_cli.kernels.proposal import Proposal
from metafs_cli.optimizers.encoding import Encoding
from metafs_cli.optimizers.sets import random_mask


def context_of(genes, *, population=6, iterations=6, seed=0, order=None, task="classification"):
    context = SimpleNamespace(
        encoding=Encoding(),
        proposal=Proposal(genes),
        evaluate_proposal=Callback(lambda: context.evaluate(context.proposal.subset().genes)),
        start_mask=lambda: random_mask(context, 0.5),
        start_position=lambda: context.rng.random(genes, np.float32),
        rng=generator(seed),
        n_features=genes,
        population=population,
        iterations=iterations,
        budget=population * (iterations + 1),
        spent=0,
        max_features=genes,
        outcome=SimpleNamespace(task=task_named(task)),
        steps=lambda: map(float, range(1, iterations + 1)),
        cap=lambda mask, positions=None: mask,
        ranking=lambda method=None: np.arange(genes) if order is None else order,
    )
    return context


def rugged(mask):
    """A fitness in which every gene matters."""
    return float(np.sin(np.sqrt(np.arange(2, len(mask) + 2)) @ mask) ** 2) if mask.any() else 3.0


def candidates(optimizer, context, fitness=rugged):
    """Every mask that the optimizer proposes, in rows."""
    search, masks, reply = optimizer.search(context), [], None

    def evaluate(candidate):
        masks.append(np.zeros(context.n_features, bool))
        masks[-1][candidate] = True
        context.spent += 1
        error = fitness(masks[-1])
        context.objectives = lambda: (error, int(masks[-1].sum()))
        return error

    context.evaluate = evaluate
    while True:
        try:
            candidate = search.send(reply)
        except StopIteration:
            return np.array(masks)
        reply = evaluate(candidate)
