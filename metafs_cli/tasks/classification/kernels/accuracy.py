"""The share of right predictions. On a few dozen samples, NumPy's two calls take far longer."""

from dataclasses import dataclass

from metafs_cli.core.arrays import Ints
from metafs_cli.kernels.compiling.jit import compiled_in_place


@dataclass(frozen=True)
class ShareOfHits:
    """A search's score. A compiled scorer that is given one calls `accuracy` itself."""

    codes: Ints

    def __call__(self, predictions: Ints) -> float:
        return accuracy(predictions, self.codes)


@compiled_in_place
def accuracy(predictions: Ints, codes: Ints) -> float:
    hits = 0
    for sample in range(len(codes)):
        hits += predictions[sample] == codes[sample]
    return hits / len(codes)
