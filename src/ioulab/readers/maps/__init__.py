"""Masks that have a place on the Earth: their grids, and bringing them onto one another's."""
