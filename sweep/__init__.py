"""Parameter sweeps for influence on networks."""
