"""Simulators as the trainer sees them."""
