"""A batch of trials: their state, their noise, and the kernels that advance them."""
