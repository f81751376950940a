"""Users' own functions: loading them, calling them and observing what they read."""
