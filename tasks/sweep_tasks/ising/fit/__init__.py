"""The task `ising.fit`, which estimates the model from a survey."""
