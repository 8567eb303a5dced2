"""The policy node's trainer process."""
