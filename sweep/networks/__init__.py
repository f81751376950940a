"""A network as the driver holds it, with its ids, attributes and blocks."""
