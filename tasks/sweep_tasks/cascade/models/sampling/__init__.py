"""Cascades that are sampled once, so that a search can score many seed sets on them."""
