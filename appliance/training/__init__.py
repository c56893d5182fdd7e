"""Training on labelled datasets."""
