"""What chooses the next action: a network, the planner, a guided search, or chance."""
