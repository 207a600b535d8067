"""Surfaces of masks as sparse points, and the distances between two of them."""
