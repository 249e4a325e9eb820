"""HTTP: the resident process and its routes."""
