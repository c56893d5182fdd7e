"""How each door is doing, from the worker's log."""
