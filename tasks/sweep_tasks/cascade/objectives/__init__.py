"""What a front trades off, one objective to a file."""
