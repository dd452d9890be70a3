"""The experiment file, and its expansion into trials."""
