"""A cleaning job, fed from topics."""
