"""Imaging studies: import their scans, amend them, and find which tumours responded."""
