"""Read tumours' scans from tables of voxels, ready histograms, and NIfTI maps with their masks."""
