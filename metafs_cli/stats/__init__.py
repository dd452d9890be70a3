"""Summaries, tests and tables. Nothing here prints."""
