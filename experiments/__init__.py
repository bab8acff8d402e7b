"""What one does with agents and games: train, score, tune and compare."""
