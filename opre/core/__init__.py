"""Types and settings that every other package shares. No TensorFlow."""
