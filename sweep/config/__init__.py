"""What a config may say, and the grid of cells that it describes."""
