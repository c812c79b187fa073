"""A gate that looks at more than the confidence: finding it, saving it and applying it."""
