"""The small parts that most methods use: seed sets, rankings and shared parameters."""
