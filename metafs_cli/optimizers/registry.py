"""Every built-in optimizer, by its name in an experiment file."""

from metafs_cli.optimizers.all_genes import AllGenes
from metafs_cli.optimizers.base import Optimizer
from metafs_cli.optimizers.pso import ParticleSwarm

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "pso": ParticleSwarm,
    "all": AllGenes,
}
