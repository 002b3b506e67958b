"""Beliefs as planners hold them, by name, as marginals or as particles, turned into flat ones."""
