"""Fast, honest experiments in metaheuristic gene selection."""

__version__ = "0.1.0"
