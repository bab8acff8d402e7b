"""Scores, tournaments and option probes."""
