"""A run from start to end: it hands out steps, stores results and writes tables."""
