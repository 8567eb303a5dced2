"""From a base's drive logs to its robot file."""
