"""Changing a seed set one node at a time, with exact gains and losses."""
