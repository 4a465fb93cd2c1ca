"""What every part shares: arrays, boxes, limits, errors and processes."""
