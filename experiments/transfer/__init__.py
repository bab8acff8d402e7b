"""The stages of the second system."""
