"""Values from a planner that can only be called: ask it again, on the particles that agree with each value."""
