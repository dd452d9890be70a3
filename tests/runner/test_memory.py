import numpy as np
import pytest

from metafs_cli.optimizers.registry import OPTIMIZERS
from metafs_cli.runner.memory import Memory, row_of
from tests.support import problem_of, search, simulate


@pytest.mark.parametrize("n_words", [1, 2, 37])
def test_it_remembers_as_a_dictionary_does_until_it_is_full(n_words):
    rng, memory, known = np.random.default_rng(n_words), Memory(n_words, 50), {}
    subsets = np.zeros((80, n_words), np.uint64)  # They differ in one bit or two.
    for place in rng.integers(n_words * 64, size=(2, 80)):
        subsets[np.arange(80), place // 64] |= np.uint64(1) << (place % 64).astype(np.uint64)
    for step, words in enumerate(subsets[rng.integers(80, size=1000)]):
        row = row_of(memory, words)
        if words.tobytes() in known:
            assert memory.errors[row] == known[words.tobytes()]
        else:
            assert np.isnan(memory.errors[row])
            known = {} if len(known) == 50 else known
            memory.errors[row] = known[words.tobytes()] = step


@pytest.mark.parametrize("name", ["pso", "sfe"])
def test_a_tiny_memory_changes_no_result(name, monkeypatch):
    problem = problem_of(*simulate(genes=9))
    usual = search(OPTIMIZERS[name](), problem, iterations=30)
    monkeypatch.setattr("metafs_cli.runner.memory._BYTES", 100)
    forgetful = search(OPTIMIZERS[name](), problem, iterations=30)
    assert forgetful.curves == usual.curves
    assert [(s.key, score) for s, score in forgetful.front] == [(s.key, x) for s, x in usual.front]
