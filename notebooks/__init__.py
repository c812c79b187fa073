"""The notebooks behind the reports."""
