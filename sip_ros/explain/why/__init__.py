"""Why an action was chosen: minimal sufficient explanations."""
