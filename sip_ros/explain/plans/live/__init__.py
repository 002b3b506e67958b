"""Planning cycles as the service reads them: each road user is an instance, with one feature."""
