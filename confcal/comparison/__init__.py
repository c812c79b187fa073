"""Two runs side by side: which items are the same, what changed, and whether that is chance."""
