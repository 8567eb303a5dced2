"""Coverage, observation, reward terms and score, computed from frames alone."""
