"""Analyses as pages: in a notebook, in a terminal, and as one HTML file per run."""
