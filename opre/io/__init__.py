"""Spreadsheets, tables on screen, progress and GIFs."""
