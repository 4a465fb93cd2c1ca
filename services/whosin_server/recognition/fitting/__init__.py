"""Fits a manifest to any recogniser's network, from faces that are labelled by person."""
