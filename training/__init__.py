"""Refits the constants that the services ship. Nothing here is imported while serving."""
