"""What lies behind the decorators of `jit`. Much of it is private to Numba, whose version is therefore capped."""
