"""Frozen values, with no input or output."""
