"""Commissioning: fitting a network's classifier to one camera."""
