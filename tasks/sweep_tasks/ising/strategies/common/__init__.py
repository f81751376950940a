"""What a strategy is, and the steps that several strategies share."""
