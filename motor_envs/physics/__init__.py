"""Plants, force fields, and the exact sampler of a linear SDE."""
