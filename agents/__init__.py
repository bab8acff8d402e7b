"""The agent table, Acme's roles, the queue between them, and players."""
