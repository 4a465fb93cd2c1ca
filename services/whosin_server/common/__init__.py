"""What every part shares: arrays, boxes, limits and errors."""
