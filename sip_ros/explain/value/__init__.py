"""The value of information: the lookup, shares and opacity."""
