"""The parts of `sweep`: its grid, its plan and its ranking."""
