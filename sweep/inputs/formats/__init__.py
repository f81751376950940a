"""File formats and Python objects that are made for graphs."""
