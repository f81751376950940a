"""Finding the state of an Ising system: mean field, belief propagation and simulation."""
