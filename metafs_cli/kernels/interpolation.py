"""The values of SMOTE's synthetic samples, each of which lies between two real samples."""

from typing import Any

from metafs_cli.core.arrays import Floats
from metafs_cli.kernels.compiling.jit import inlined


@inlined
def between(own: float, partner: float, share: float) -> float:
    return own + share * (partner - own)


@inlined
def entry_value(values: Floats, gene: Any, row: Any, partner: int, share: float) -> float:
    """Return a gene's value in a training entry. For a real sample, `share` is zero."""
    own = values[gene, row]
    return between(own, values[gene, partner], share) if share else own
