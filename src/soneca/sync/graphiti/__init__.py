"""The bridge to Graphiti's REST server."""
