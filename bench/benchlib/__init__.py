"""What the benchmarks share. Python 3.9 or later, standard library only."""
