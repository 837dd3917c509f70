"""The exact theory of how neural networks learn."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that a script pays only for
# the solvers that it calls.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
