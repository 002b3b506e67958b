"""APPL's factored XML."""
