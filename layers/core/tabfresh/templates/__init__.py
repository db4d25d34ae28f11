"""Stamping a workbook out of a template. Files in, a file out: nothing here reads a network."""
