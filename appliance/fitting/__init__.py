"""Making models. Only `branches`, `trainer` and `starter_network` import torch."""
