"""Our YAML: models and features files."""
