"""Connecting clients to Soneca, checking that they are, and undoing it."""
