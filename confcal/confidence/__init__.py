"""What the confidences are worth, from sorted counts: ranking, gates and calibration."""
