"""Predict patients' responses: train on some cohorts, and test on others."""

# Part of every stored model's key. Raise it when the same samples would give a different model.
METHOD_VERSION = 1
