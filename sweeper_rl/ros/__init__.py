"""The ROS 2 edge: nodes convert messages and call plain code."""
