"""What chooses commands on the robot. Imports neither torch nor pybullet."""
