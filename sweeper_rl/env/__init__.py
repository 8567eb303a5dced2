"""A world joined to the task, and the Gymnasium adapters."""
