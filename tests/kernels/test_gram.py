import numpy as np
import pytest

from metafs_cli.core.subset import Subset
from metafs_cli.kernels.matrices import gram as gram_module
from metafs_cli.kernels.matrices.gram import Gram
from metafs_cli.kernels.matrices.padding import pad_genes
from metafs_cli.kernels.matrices.rounded import RoundedGenes


def wander(rng, n_features, steps):
    """Masks as searches make them: small steps, jumps to any density, and returns."""
    mask = rng.random(n_features) < 0.5
    seen = [mask]
    for _ in range(steps):
        move = rng.random()
        if move < 0.15:
            mask = rng.random(n_features) < rng.choice([0.01, 0.1, 0.5, 0.95, 1.0])
        elif move < 0.25:
            mask = seen[rng.integers(len(seen))]
        else:
            mask = mask ^ (rng.random(n_features) < 0.02)
        seen.append(mask)
        if mask.any():
            yield mask


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("samples", "slots"), [(1, 3), (7, 1), (16, 4), (33, 8), (48, 2), (30, 99)]
)
def test_every_matrix_is_within_its_error_bound(dtype, samples, slots, monkeypatch):
    monkeypatch.setattr(gram_module, "MEMORY", 0)  # The last case then updates in place.
    rng = np.random.default_rng(samples)
    # A few huge genes leave rounding behind when they are removed.
    values = rng.normal(size=(333, samples)) * rng.choice([1, 300], (333, 1), p=[0.98, 0.02])
    precise = values.astype(np.longdouble)
    gram = Gram(pad_genes(values, np.arange(samples), dtype=dtype), samples, slots)
    for mask in wander(rng, len(values), 150):
        gram.move_to(Subset.from_mask(mask))
        matrix = gram.padded[:samples, :samples]
        exact = precise[mask].T @ precise[mask]
        assert np.array_equal(matrix, matrix.T)
        assert (abs(matrix - exact) <= (gram.error[:, None] + gram.error) / 2).all()
        assert gram.error.sum() < 1100 * np.finfo(dtype).eps * np.trace(exact)


@pytest.mark.parametrize("fold_size", [1, 5, 17])
@pytest.mark.parametrize("samples", [2, 16, 33, 70])
def test_rounded_matrices_are_within_their_error_bound_between_folds(samples, fold_size):
    rng = np.random.default_rng(samples)
    values = rng.normal(size=(333, samples)) + rng.normal(size=(333, 1))
    values[100:130, 0] = 40  # Together, these would overflow a chunk's sum.
    rounded = RoundedGenes(values, np.arange(samples))
    whole = rounded.values[:, :samples].astype(np.int64)
    assert (whole[100:130, 0] ** 2).sum() > 2**31
    folds = np.arange(samples) // fold_size
    needed = (folds[:, None] != folds) | np.eye(samples, dtype=bool)
    gram = Gram(rounded, samples, 4, folds * fold_size)
    for mask in wander(rng, len(values), 100):
        gram.move_to(Subset.from_mask(mask))
        error = abs(gram.padded[:samples, :samples] - whole[mask].T @ whole[mask])
        assert (error <= (gram.error[:, None] + gram.error) / 2)[needed].all()


def test_a_long_walk_sums_little_more_than_the_genes_that_change():
    rng = np.random.default_rng(0)
    values = pad_genes(rng.normal(size=(2000, 20)), np.arange(20), dtype=np.float32)
    gram, masks = Gram(values, 20, 12), rng.random((4, 2000)) < 0.5
    n_summed = 0
    for step in range(4000):  # Each of the four agents wears out several matrices.
        masks[step % 4, rng.integers(2000, size=40)] ^= True
        n_summed += gram.move_to(Subset.from_mask(masks[step % 4]))
    assert n_summed < 1.25 * 40 * 4000


def test_remembered_matrices_stay_within_their_memory(monkeypatch):
    monkeypatch.setattr(gram_module, "MEMORY", 1000)
    values = np.random.default_rng(0).normal(size=(100, 50))
    gram = Gram(pad_genes(values, np.arange(50)), 50, slots=1000)
    assert len(gram.matrices) == 3
    genes = np.arange(10, 90)
    gram.move_to(Subset.from_genes(genes, 100))
    np.testing.assert_allclose(gram.padded[:50, :50], values[genes].T @ values[genes], atol=1e-11)
