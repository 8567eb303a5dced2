"""What `sweeper ctl` does to a running stack. It imports little, so that an emergency stop goes out at once."""
