"""Trains the learned locator. All but the corpus needs torch."""
