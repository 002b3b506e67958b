"""The influence of information on what was done."""
