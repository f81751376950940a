"""Influence maximisation under cascades, with network downscaling after Cunegatti et al."""
