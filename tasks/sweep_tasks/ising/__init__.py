"""Influence on the Ising model, after Garrod and Jones. Equation numbers are theirs."""
