"""A model: its folder, its extractor and its classifier."""
