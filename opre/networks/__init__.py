"""Sonnet modules, and the NumPy forward pass that acts without them."""
