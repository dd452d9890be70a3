"""The figures of both papers, and ours."""
