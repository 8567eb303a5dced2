"""A running stack from outside: `sweeper ctl`, which imports little so that a stop goes out at once, and the page."""
