"""Cassandra's .pomdp and .mdp text."""
