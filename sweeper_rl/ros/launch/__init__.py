"""The table of stacks, and the two ways to start one."""
