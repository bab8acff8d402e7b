"""The commands, the program graph and its back ends."""
