"""`cascade.block`: whom to vaccinate or remove, so that an outbreak stays small."""
