"""Simulations. A world reports frames and never judges them."""
