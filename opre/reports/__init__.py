"""Figures and the HTML report, made from saved results alone."""
