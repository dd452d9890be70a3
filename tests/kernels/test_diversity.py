import numpy as np
import pytest
from metafs_cli.kernels.diversity import Diversity

from metafs_cli.core.subset import Subset


@pytest.mark.parametrize("n_features", [1, 7, 8, 63, 64, 65, 200, 256])
def test_a_counted_mask_is_the_subset_that_numpy_packs(n_features):
    masks = np.random.default_rng(n_features).random((n_features, 5)) < [0, 0.1, 0.5, 0.9, 1]
    diversity, frozen = Diversity(n_features), masks[:, 2].copy()
    frozen.flags.writeable = False
    for mask in [*masks.T, frozen]:
        found, expected = diversity.add_mask(mask), Subset.from_mask(mask)
        assert (found.size, found.key) == (expected.size, expected.key)
