"""Recorded episodes for offline learning, as Minari data sets."""
