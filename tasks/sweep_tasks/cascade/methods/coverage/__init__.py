"""Scoring and greedy choice on a sample of cascades."""
