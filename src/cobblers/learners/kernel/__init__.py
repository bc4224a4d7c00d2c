"""A kernel machine: the mean of a Gaussian process, in a learned metric."""
