"""Ways to run a program graph: in one process, in several, or on Ray."""
