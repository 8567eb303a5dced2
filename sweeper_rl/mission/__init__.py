"""One cleaning job, from start to end, with no ROS in it."""
