"""What `sweeper check` makes of the things that it heard."""
