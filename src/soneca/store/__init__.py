"""The only SQL: the append-only log, and the state that is compiled from it."""
