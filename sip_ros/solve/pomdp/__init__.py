"""SparseBelief-based solving: the backup, and a bound on each side."""
