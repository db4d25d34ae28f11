"""Stamping a workbook out of a template."""
