"""A user's first steps: init, check and the demo."""
