"""Trains the networks that ship in the starter model. None of this is installed."""
