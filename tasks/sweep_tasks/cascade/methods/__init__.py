"""The ways to choose seed sets."""
