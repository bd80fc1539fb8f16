"""Sample PyMC models without importing PyMC or compiling for each data set.

`build` turns a model into one function of its data, `kernel` gives that a C interface, `compiled`
keeps the machine code on disk, `nuts` runs nutpie on it, and `sampler` retries until it converges.
"""
