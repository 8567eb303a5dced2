"""Where the robot is: the particle filter, and its corrections joined to odometry."""
