"""The ways to spend a budget of control field, one in each file.

To add one, write a module that defines `STRATEGY`, and list it in `registry.py`. `canceller.py` is
a short example, and `hesitant.py` has a parameter. `common/strategy.py` says what a strategy can
declare.
"""
