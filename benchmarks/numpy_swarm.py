"""A KNN search as a skilled user writes it in NumPy: float32, BLAS, and the whole swarm at once.

Each method runs its whole search, with the default settings of metafs. All agents move at once,
even where the method moves them in turn.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import erf

FLIP = {
    "v1": lambda z: erf(z * np.float32(np.pi**0.5 / 2)),
    "v2": np.tanh,
    "v3": lambda z: z / np.sqrt(1 + z * z),
    "v4": lambda z: np.arctan(z * np.float32(np.pi / 2)) * np.float32(2 / np.pi),
}
SLOPES = {"s1": 24, "s2": 12, "s3": 6, "s4": 4}


def accuracy_at_once(values, codes, folds, k=5):
    """The cross-validated accuracy of a mask. `values` has genes in rows."""
    genes, n_classes = values.astype(np.float32), codes.max() + 1
    barred = np.where(folds[:, None] == folds, np.inf, 0).astype(np.float32)
    starts, cells = np.arange(len(codes))[:, None] * n_classes, len(codes) * n_classes

    def accuracy(mask):
        # `take` beats indexing, and `@` calls BLAS's syrk, which beats SciPy's syrk and gemm.
        z = genes.take(mask.nonzero()[0], axis=0)
        gram = z.T @ z
        keys = barred - gram
        keys += gram.diagonal() / 2
        nearest = keys.argpartition(k - 1, axis=1)[:, :k]
        votes = np.bincount((starts + codes.take(nearest)).ravel(), minlength=cells)
        return np.count_nonzero(votes.reshape(-1, n_classes).argmax(axis=1) == codes) / len(codes)

    return accuracy


def accuracy_by_fold(values, codes, folds, k=5):
    """The same, with one product for each fold, which skips the pairs within a fold."""
    n, n_classes, ends = len(codes), codes.max() + 1, np.bincount(folds).cumsum().tolist()
    # With the samples in the order of their folds, and twice over, each training set is a slice.
    order = np.tile(np.argsort(folds, kind="stable"), 2)
    genes, codes = np.ascontiguousarray(values[:, order], np.float32), codes[order]
    parts = [(slice(a, b), slice(b, a + n)) for a, b in pairwise([0, *ends])]
    starts, found = np.arange(n)[:, None] * n_classes, np.empty((n, k), np.int64)

    def accuracy(mask):
        z = genes.take(mask.nonzero()[0], axis=0)
        half_norms = np.einsum("ij,ij->j", z, z) / 2
        for test, training in parts:
            keys = z[:, test].T @ z[:, training]
            np.subtract(half_norms[training], keys, out=keys)
            found[test] = codes[training].take(keys.argpartition(k - 1, axis=1)[:, :k])
        votes = np.bincount((starts + found).ravel(), minlength=n * n_classes)
        return np.count_nonzero(votes.reshape(-1, n_classes).argmax(axis=1) == codes[:n]) / n

    return accuracy


class Search:
    """Each method that is named after an optimizer runs that search, with a memory of subsets."""

    def __init__(self, accuracy, shape, iterations, transfer, rng):
        self.accuracy, self.iterations, self.transfer = accuracy, iterations, transfer
        self.rng, self.shape = rng, shape
        self.uniform = partial(self.rng.random, self.shape, np.float32)
        self.memory, self.masks = {bytes(-(-shape[1] // 8)): 3.0}, None
        self.best, self.best_fitness = None, np.inf

    def score_masks(self, masks):
        memory, keys = self.memory, list(map(bytes, np.packbits(masks, axis=1)))
        for index, key in enumerate(keys):
            if key not in memory:
                share = np.count_nonzero(masks[index]) / self.shape[1]
                memory[key] = 0.99 * (1 - self.accuracy(masks[index])) + 0.01 * share
        return np.array([memory[key] for key in keys])

    def select(self, x):
        """Clip the positions, and return their masks."""
        name = self.transfer
        np.minimum(np.maximum(x, 0, out=x), 1, out=x)  # This is faster than `clip`.
        if name == "threshold":
            return x >= 0.5
        draws = self.rng.random(x.shape, np.float32)
        if name not in FLIP:
            masks = draws * (1 + np.exp(-x if name == "sigmoid" else SLOPES[name] * (0.5 - x))) < 1
        elif self.masks is None:
            masks = self.masks = x >= 0.5
        else:
            masks = self.masks = self.masks ^ (draws < FLIP[name](np.abs(x - self.masks)))
        if name not in SLOPES:
            x[:] = masks
        return masks

    def score(self, x):
        fitness = self.score_masks(self.select(x))
        if fitness[best := fitness.argmin()] < self.best_fitness:
            self.best, self.best_fitness = x[best].copy(), fitness[best]
        return fitness

    def keep_better(self, x, fitness, trials):
        found = self.score(trials)
        better = found < fitness
        x[better], fitness[better] = trials[better], found[better]

    def start(self):
        x = self.uniform()
        return x, self.score(x)

    def column(self, count):
        """Return `count` random numbers for each agent."""
        return self.rng.random((count, self.shape[0], 1), np.float32)

    def coins(self, shape):
        draws = np.frombuffer(self.rng.bytes(shape[0] * shape[1] // 8 + 1), np.uint8)
        return np.unpackbits(draws, count=shape[0] * shape[1]).reshape(shape)

    def pso(self):
        (own, own_fitness), uniform = self.start(), self.uniform
        x, v = own.copy(), np.zeros_like(own)
        for t in range(self.iterations):
            v *= 0.99**t
            v += uniform() * (own - x) + 2 * uniform() * (self.best - x)
            x += np.minimum(np.maximum(v, -0.1, out=v), 0.1, out=v)
            np.negative(v, out=v, where=(x < 0) | (x > 1))
            self.keep_better(own, own_fitness, x)

    def gwo(self):
        (x, fitness), uniform = self.start(), self.uniform
        leaders, merits = x[:0], fitness[:0]
        for t in range(self.iterations):
            leaders, merits = best_of(leaders, merits, x, fitness, 3)
            a = 2 - 2 * t / self.iterations
            pulls = (b - a * (2 * uniform() - 1) * np.abs(uniform() * (2 * b) - x) for b in leaders)
            x = sum(pulls) / 3
            fitness = self.score(x)

    def de(self):
        (x, fitness), agents = self.start(), np.arange(self.shape[0])
        for _ in range(self.iterations):
            a, b, c = x[self.rng.integers(len(x), size=(3, len(x)))]
            crossed = self.uniform() < 0.2
            crossed[agents, self.rng.integers(x.shape[1], size=len(x))] = True
            donors = a + (0.2 + 0.6 * self.uniform()) * (b - c)
            self.keep_better(x, fitness, x + crossed * (donors - x))

    def mfo(self):
        (x, fitness), size = self.start(), self.shape[0]
        flames, merits, agents = x[:0], fitness[:0], np.arange(size)
        for t in range(1, self.iterations + 1):
            flames, merits = best_of(flames, merits, x, fitness, size)
            burning = round(size - t / self.iterations * (size - 1))
            s = 1 - (2 + t / self.iterations) * self.uniform()
            x = np.abs(flames - x) * np.exp(s) * np.cos(2 * np.pi * s)
            x += flames[np.minimum(agents, burning - 1)]
            fitness = self.score(x)

    def woa(self):
        (x, _), (size, n_features) = self.start(), self.shape
        for t in range(self.iterations):
            r1, r2, p, r3 = self.column(4)
            a, circles = (2 - 2 * t / self.iterations) * (2 * r1 - 1), p < 0.5
            step, reach = np.where(circles, -a, spiral(2 * r3 - 1)), np.where(circles, 2 * r2, 1)
            moved = self.best + step * np.abs(reach * self.best - x)
            if len(far := (circles & (np.abs(a) >= 1)).nonzero()[0]):
                agents = self.rng.integers(size, size=(len(far), n_features))
                mix = x.take(agents * n_features + np.arange(n_features))
                moved[far] = mix + step[far] * np.abs(reach[far] * mix - x[far])
            self.score(x := moved)

    def ao(self, improved=False):
        (x, fitness), (size, n_features), last = self.start(), self.shape, self.iterations
        j = np.arange(1, n_features + 1, dtype=np.float32)
        theta = 1.5 * np.pi - 0.005 * j
        contour = (10 + 0.00565 * j) * (np.cos(theta) - np.sin(theta))
        for t in range(1, last + 1):
            (coin, r1, r2), best = self.column(3), self.best
            flies = (coin >= 0.5).nonzero()[0]
            u, v = self.rng.standard_normal((2, len(flies), n_features), np.float32)
            levy = 0.007 * u / np.cbrt(v * v + 1e-30)
            if t <= 2 * last / 3:
                new = best * (1 - t / last - r1) + x.sum(axis=0) / size
                others = x[(r2[flies, 0] * size).astype(int)]
                new[flies] = best * levy + others + contour * r1[flies]
            else:
                if improved:
                    new = best + spiral(2 * r1 - 1) * np.abs(best - x)
                else:
                    new = (best - x.sum(axis=0) / size) * 0.1 + (0.1 * r2 - r1)
                g1, g2 = 2 * self.rng.random() - 1, 2 * (1 - t / last)
                qf = t ** ((2 * self.rng.random() - 1) / (1 - last) ** 2)
                new[flies] = qf * best - g1 * r1[flies] * x[flies] - g2 * levy + g1 * r2[flies]
            self.keep_better(x, fitness, new)

    def iao(self):
        self.ao(improved=True)

    def arithmetic(self, n_agents, af, pf):
        best, shape = self.best, (n_agents, self.shape[1])
        step = pf * 0.499
        moves = np.concatenate(
            [best * (0.499 / (pf + 1e-16)), best * step, best - step, best + step]
        )
        choice = self.coins(shape) + (self.rng.random(shape, np.float32) < af) * np.uint8(2)
        return moves.take(choice * np.int64(len(best)) + np.arange(len(best)))

    def aoa(self):
        x, fitness = self.start()
        for t in range(1, self.iterations + 1):
            self.keep_better(x, fitness, self.arithmetic(len(x), *schedule(t / self.iterations)))

    def maoa(self):
        """The genes must be in the order of their ranking."""
        (size, n_features), spent = self.shape, 0
        budget, masks = size * (self.iterations + 1), self.uniform() < 0.5
        masks[:, (n_features + 1) // 2 :] = False
        while spent < budget:
            fitness = self.score_masks(masks[: budget - spent])
            spent += len(fitness)
            if fitness.min() < self.best_fitness:
                mask, self.best_fitness = masks[fitness.argmin()], fitness.min()
                self.best, pools = (
                    mask.astype(np.float32),
                    (mask.nonzero()[0], (~mask).nonzero()[0]),
                )
            af, pf = schedule(min(spent / size / self.iterations, 1))
            n_exploring = self.rng.binomial(size, 1 - min(af, 1))
            masks = np.tile(mask, (n_exploring + 5 * (size - n_exploring), 1))
            masks[:n_exploring] = self.select(self.arithmetic(n_exploring, 0, pf))
            draws = self.rng.random((len(masks) - n_exploring, 3)).tolist()
            for row, (kind, first, second) in zip(masks[n_exploring:], draws, strict=True):
                if kind < 0.5:
                    low, high = sorted((int(first * n_features), int(second * n_features)))
                    if first < second:
                        row[low:high], row[high] = mask[low + 1 : high + 1], mask[low]
                    else:
                        row[low + 1 : high + 1], row[low] = mask[low:high], mask[high]
                else:
                    adds = kind < 0.75 and len(pools[1]) > 0
                    pool = pools[adds]
                    row[pool[int((min if adds else max)(first, second) * len(pool))]] = adds

    def firefly(self):
        x, fitness = self.start()
        for t in range(1, self.iterations + 1):
            order, alpha = fitness.argsort(), 0.5 * (0.0001 / 0.9) ** (t / self.iterations)
            before, light = x[order], fitness[order]
            x = before.copy()
            for other, first in zip(
                before, light.searchsorted(light, "right").tolist(), strict=True
            ):
                if first == len(x):
                    break
                dimmer = x[first:]
                gaps = other - dimmer
                gaps *= 0.2 + 0.8 * np.exp(-np.einsum("ij,ij->i", gaps, gaps))[:, None]
                dimmer += gaps
                dimmer += alpha * (self.rng.random(dimmer.shape, np.float32) - 0.5)
            fitness = self.score(x)

    def ssa(self):
        (x, _), half = self.start(), self.shape[0] // 2
        for t in range(1, self.iterations + 1):
            c1 = 2 * math.exp(-((4 * t / self.iterations) ** 2))
            x[:half] = self.best + c1 * (2 * self.rng.random(x[:half].shape, np.float32) - 1)
            for follower in range(half, len(x)):
                x[follower] = (x[follower] + x[follower - 1]) / 2
            self.score(x)

    def ga(self):
        (x, fitness), (size, n_features), rng = self.start(), self.shape, self.rng
        n_pairs, n_mutants, worst = round(0.4 * size), round(0.3 * size), fitness.max()
        rows, count = np.arange(n_mutants)[:, None], math.ceil(0.02 * n_features)
        for _ in range(size * self.iterations // (2 * n_pairs + n_mutants)):
            wheel = np.exp(-8 * fitness / worst).cumsum()
            mothers, fathers = x[wheel.searchsorted(rng.random((2, n_pairs)) * wheel[-1])]
            shift = (1.4 * rng.random(mothers.shape, np.float32) - 0.2) * (mothers - fathers)
            mutants = x[rng.integers(size, size=n_mutants)]
            genes = rng.integers(n_features, size=(n_mutants, count))
            mutants[rows, genes] += 0.1 * rng.standard_normal(genes.shape, np.float32)
            young = np.concatenate([fathers + shift, mothers - shift, mutants])
            x, fitness = best_of(x, fitness, young, self.score(young), size)


def best_of(x, fitness, others, other_fitness, count):
    fitness = np.concatenate([fitness, other_fitness])
    best = fitness.argsort(kind="stable")[:count]
    return np.concatenate([x, others])[best], fitness[best]


def spiral(turn):
    return np.exp(turn) * np.cos(2 * np.pi * turn)


def schedule(progress):
    """The chance of exploiting, and the scale of a step, in the arithmetic algorithm."""
    return 0.2 + 0.8 * progress, 1 - progress**0.2
