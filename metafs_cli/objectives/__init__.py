"""Models, and the fitness that they give to a subset of genes."""
