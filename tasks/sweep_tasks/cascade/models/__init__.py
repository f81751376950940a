"""Diffusion models, and the ways to simulate and sample their cascades."""
