"""Learning a deep random network: the limiting test errors, and simulations of real networks.

The model is that of Cui, Krzakala and Zdeborová, "Bayes-optimal Learning of Deep Random Networks of
Extensive-width" (ICML 2023). docs/deep-networks.md has the equations.
"""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that reading the settings
# loads neither Numba nor SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
