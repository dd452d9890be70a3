"""The search loop, and running many trials."""
