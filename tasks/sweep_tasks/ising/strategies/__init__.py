"""The ways to spend a budget of control field."""
