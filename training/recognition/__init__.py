"""Fits the shipped recogniser's manifest, or one for an operator's own network."""

from training.recognition.manifests import calibrate, fit

__all__ = ["calibrate", "fit"]
