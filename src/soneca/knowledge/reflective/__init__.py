"""Reflective records, for well-being assistants. They are validated, stored and recalled, never diagnosed."""
