"""The search behind `optimal` and `block-optimal`: propose controls, then race them."""
