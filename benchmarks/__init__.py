"""Benchmarks against peer libraries. Run `make bench`, or `python -m benchmarks NAME...`."""
