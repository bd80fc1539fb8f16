"""Linear Poisson modelling of imaging histograms (Tar et al. 2018), with calibrated tests.

A tumour is one row of counts H, its time points' bins end to end. H ≈ QP, where each row of P is a
component that sums to 1, and Q holds the voxels that each tumour has of each.
"""

ALPHA = 0.05
MIN_CONTROLS = 5
# Part of every stored imaging analysis's key. Raise it when the same scans would give different results.
METHOD_VERSION = 1
