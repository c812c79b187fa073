"""A project's releases: their config, checks, records and history."""
