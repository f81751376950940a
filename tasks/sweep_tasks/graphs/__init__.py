"""Graph algorithms that several tasks share."""
