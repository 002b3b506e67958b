"""Collecting episodes, descending on them, and exporting the result."""
