"""A run from its settings to its tables and findings."""
