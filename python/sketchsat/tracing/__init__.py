"""Traces a NumPy function to a program. docs/jit.md says what is covered, and how it works."""
