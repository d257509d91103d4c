"""Times the candidates for a program's loops, here or on the workers of any executor."""
