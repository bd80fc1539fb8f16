"""Simulations and timings that are too long for the tests. See docs/validation.md and docs/benchmarks.md."""
