"""What benchmarks need beforehand: the public tables, and AutoGluon's results on them."""
