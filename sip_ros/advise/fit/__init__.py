"""Fitting the probabilities of a YAML model to recorded tracks."""
