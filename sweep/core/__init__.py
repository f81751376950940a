"""What every other part builds on: errors, graphs as arrays, steps and settings."""
