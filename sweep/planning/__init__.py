"""From a config to the steps that answer it."""
