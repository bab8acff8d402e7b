"""The agents of the second system, which learn fast on unseen levels."""
