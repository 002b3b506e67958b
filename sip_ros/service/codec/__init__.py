"""Between messages and the service's values."""
