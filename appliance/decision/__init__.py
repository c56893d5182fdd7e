"""The door's logic. It reads no clock, starts no thread and touches no file. Start with `door.py`."""
