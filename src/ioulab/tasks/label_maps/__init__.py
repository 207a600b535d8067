"""The stages for label maps."""
