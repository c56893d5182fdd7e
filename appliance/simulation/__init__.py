"""Simulated NIR eyes, and attacks rendered onto any bona fide frame."""
