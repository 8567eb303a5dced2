"""One typed schema behind files, presets, flags and ROS parameters."""
