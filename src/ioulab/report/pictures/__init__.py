"""Pictures of samples: what to show of one, how to draw it, and how to save it."""
