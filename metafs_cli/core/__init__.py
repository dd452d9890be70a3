"""Errors, records, seeds and metrics: what every other layer shares."""
