"""Factored MDPs, solved on their reachable states."""
