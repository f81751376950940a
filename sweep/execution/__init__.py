"""Running the steps of a plan, in this process or on Ray."""
