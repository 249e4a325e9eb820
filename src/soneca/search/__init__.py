"""Finds the turns and items that a query needs."""
