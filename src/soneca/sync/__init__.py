"""Sharing a project's items with a team server, and mirroring them to Graphiti."""
