"""The task `ising.control`."""
