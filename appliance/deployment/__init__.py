"""Putting the appliance, its models and its engines into service."""
