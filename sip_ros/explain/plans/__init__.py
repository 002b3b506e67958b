"""Planners that have no tables: they score candidate plans against predicted futures, or search online."""
