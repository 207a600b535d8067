"""Published figures, recomputed from claim files."""
