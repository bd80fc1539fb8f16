"""Pure statistics: arrays and tables in, arrays and tables out. No storage, no user interface."""

# Part of every stored analysis's key. Raise it when the same inputs would give different results.
METHOD_VERSION = 2
