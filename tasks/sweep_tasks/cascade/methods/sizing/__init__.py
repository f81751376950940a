"""Drawing as many cascades as a problem needs, and proving how good the greedy choice is."""
