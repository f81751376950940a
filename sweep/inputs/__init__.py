"""From the files and specs that a config names to networks."""
