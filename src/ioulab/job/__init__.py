"""One dataset's settings and places."""
