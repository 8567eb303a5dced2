"""The map as the robot finds it: mapped walls, where they really stand, and the floor that leaves."""
