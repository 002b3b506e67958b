"""Tools for whoever writes a model."""
