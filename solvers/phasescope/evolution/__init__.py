"""What holds for any shallow network: the fixed point, tuning, phases and the diagram."""
