"""From measurements to settings: the weights of a trained network, or its learning curve."""
