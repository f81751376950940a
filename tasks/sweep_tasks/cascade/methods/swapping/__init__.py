"""The parts of `island-search`, which adds, drops and swaps groups of neighbouring seeds."""
