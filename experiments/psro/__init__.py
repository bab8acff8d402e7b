"""The parts of `psro`: the meta-game, best responses and their record."""
