"""Backups of the SQLite file, finding damage in it, and repairing it."""
