"""What people wear: descriptors of torsos, and how alike two outfits are."""
