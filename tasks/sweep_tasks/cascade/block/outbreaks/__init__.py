"""Sampled outbreaks, on which any set of blocked nodes can be tried."""
