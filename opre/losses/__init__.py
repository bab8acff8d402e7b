"""Stateless TensorFlow functions. Option and action axes come first."""
