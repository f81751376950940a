"""The Ising system of a cell, and the tables about its graph."""
