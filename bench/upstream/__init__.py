"""Upstream's Pallas kernels, and the times that other people measured for them on real chips."""
