"""Storing α-vectors, and their arithmetic."""
