"""What the benchmarks share: tables, cases, timing and the printing of results."""
