"""The genes that recur more often than subsets of the same size drawn at random would repeat."""

from scipy.special import bdtrc

from metafs_cli.stats.genes import Gene, GeneChoices


def recurring_genes(choices: GeneChoices, limit: int, alpha: float) -> list[Gene]:
    """Of the most chosen, those whose count chance gives to any gene with less than `alpha`."""
    share = choices.counts.mean() / choices.runs
    return [
        gene
        for gene in choices.most_chosen(limit)
        if len(choices.counts) * bdtrc(gene.runs - 1, choices.runs, share) < alpha
    ]
