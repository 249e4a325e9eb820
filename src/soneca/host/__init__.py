"""This machine: settings, clock, paths, git and project identity. Cheap to import."""
