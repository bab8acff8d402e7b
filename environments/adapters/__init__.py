"""Any `game.Game` in other frameworks' interfaces. See docs/adapters.md."""
