"""What people are shown: fields, sentences and markers."""
