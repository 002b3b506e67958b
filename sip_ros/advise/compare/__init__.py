"""What a change to a model, or a better sensor, would buy in closed loop."""
