"""confcal timed beside its peers, and its statistical promises measured."""
