import numpy as np
import pytest

from metafs_cli.core.subset import Subset
from metafs_cli.kernels.proposal import Proposal, list_genes, take_genes, take_mask


@pytest.mark.parametrize("n_features", [1, 7, 8, 63, 64, 65, 200, 256])
def test_every_way_in_gives_the_subset_that_numpy_packs(n_features):
    masks = np.random.default_rng(n_features).random((5, n_features)).T < [0, 0.1, 0.5, 0.9, 1]
    proposal = Proposal(n_features)
    ways = [
        lambda mask: take_mask(proposal, mask.copy()),
        lambda mask: take_genes(proposal, np.tile(mask.nonzero()[0][::-1], 2)),
        lambda mask: proposal.take(Subset.from_mask(mask)),
        lambda mask: proposal.take(Subset.from_genes(mask.nonzero()[0], n_features)),
    ]
    for way in ways:
        for mask in masks.T:
            way(mask)
            list_genes(proposal, 30)
            found, expected = proposal.subset(), Subset.from_mask(mask)
            assert (found.size, found.key) == (expected.size, expected.key)
            assert found.genes.tolist() == mask.nonzero()[0].tolist()
            assert proposal.subset() is found
