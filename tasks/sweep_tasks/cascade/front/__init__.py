"""The task `cascade.front`."""
