"""Connections, transactions, locks and migrations, for SQLite and PostgreSQL."""
