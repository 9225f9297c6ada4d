"""The network in PyTorch: its layers, its loss, its training and its export."""
