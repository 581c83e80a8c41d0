"""Timings of each interface on generated inputs, beside dclint. Run `python -m benchmarks --help`."""
