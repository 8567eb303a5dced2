"""What keeps the robot from harm: the brake and the gate."""
