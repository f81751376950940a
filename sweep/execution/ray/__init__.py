"""Running batches on Ray, locally or on a cluster."""
