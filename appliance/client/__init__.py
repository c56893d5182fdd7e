"""The recognition stage's side. It needs numpy, pyzmq and msgspec, and nothing else."""

from appliance.client.client import Client, Eye

__all__ = ["Client", "Eye"]
