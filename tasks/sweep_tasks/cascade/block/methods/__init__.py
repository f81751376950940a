"""The ways to choose whom to block, one to a file."""
