"""Coding agents: their hooks, and setting each one up. A hook imports this package, so it stays empty."""
