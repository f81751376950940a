"""The task `ising.phase`."""
