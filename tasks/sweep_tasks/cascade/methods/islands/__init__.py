"""NSGA-II on one or more islands."""
