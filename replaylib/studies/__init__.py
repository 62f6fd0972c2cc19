"""Notebook execution as studies: running, canonical results, hashing and checking."""
