"""Searching a small synthetic graph, and carrying its seeds back to the original."""
