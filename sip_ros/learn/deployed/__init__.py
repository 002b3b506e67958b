"""What a network needs at run time. None of it imports torch."""
