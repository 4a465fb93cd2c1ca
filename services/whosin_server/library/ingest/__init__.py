"""Taking in photos and drawn faces."""
