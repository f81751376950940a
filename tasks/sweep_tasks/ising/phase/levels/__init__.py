"""The ways to find metastable states, one in each file. `registry.py` lists them."""
