"""The suite of opponents: how it is made, and a player's scorecard on it."""
