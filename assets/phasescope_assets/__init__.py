"""Shipped simulations, lessons and styles; read them with `importlib.resources`."""
