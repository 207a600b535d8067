"""A comparison of two runs as sentences, tables and a page."""
