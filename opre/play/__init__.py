"""The one play loop, and what feeds it and reads from it. No TensorFlow."""
