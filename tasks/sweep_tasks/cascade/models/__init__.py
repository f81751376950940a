"""Diffusion models, one to a file, and the ways to simulate and sample their cascades."""
