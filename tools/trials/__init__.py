"""The trials that stress.py runs."""
