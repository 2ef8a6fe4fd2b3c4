"""What to draw, settled once for every renderer. Knows nothing about layouts."""
