from appliance.cli.display.output import out
from appliance.client import Client


def reload() -> None:
    """Have the worker read its model again. It keeps the old one if the new one fails."""
    with Client() as client:
        out.print(f"The worker runs model {client.reload()}.")
