"""Several robots on one floor, with no master. Each runs all of this for itself."""
