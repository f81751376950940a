"""Arrays, vector instructions and estimates, for any task."""
