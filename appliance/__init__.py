"""Iris presentation attack detection between an NIR camera and a recognition system."""
