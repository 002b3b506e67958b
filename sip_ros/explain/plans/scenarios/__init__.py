"""Values from sampled futures: keep the effects that beat chance, and play the game on that fit."""
