"""The experiments of the two source papers, run with the daemon's own windows, kernels and training code."""
