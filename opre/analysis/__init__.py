"""Measurements: arrays in, arrays out. No TensorFlow."""
