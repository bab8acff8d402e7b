"""What the training commands share: settings, the graph and the display."""
