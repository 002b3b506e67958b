"""Why the vehicle is held: one answer from all of its instances."""
