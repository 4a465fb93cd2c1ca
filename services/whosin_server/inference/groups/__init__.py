"""Groups of faces as users see them, and what to ask a user about them."""
