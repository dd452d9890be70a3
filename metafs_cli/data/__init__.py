"""Reading, validating, splitting and preprocessing datasets."""
