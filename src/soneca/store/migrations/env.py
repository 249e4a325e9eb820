"""Alembic's entry point. It runs inside the caller's transaction, so a migration is all or nothing."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
