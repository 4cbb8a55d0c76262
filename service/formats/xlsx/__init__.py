"""Writes a classified workbook: an XLSX file with columns added, or a new one from values."""
