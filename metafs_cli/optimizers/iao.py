"""The improved Aquila optimizer, a hybrid of the Aquila and whale optimizers."""

from metafs_cli.optimizers.ao import AquilaBase
from metafs_cli.optimizers.parameters import SpiralShape


class ImprovedAquila(AquilaBase):
    """Improved Aquila optimizer: the whale's spiral replaces the descent"""

    citation = "Ewees et al. 2022, doi:10.3390/math10081273"

    b: SpiralShape = 1.0

    def descent(self) -> tuple[bool, float, float]:
        return True, self.b, 0.0
