# For Nav2's AMCL. The stacks add the base's frame, the scan's topic and the clock.
/**:
  ros__parameters:
    laser_max_range: 4.0
    # Tighter than Nav2's defaults, since the grid is painted from this pose.
    sigma_hit: 0.05
    z_hit: 0.95
    z_rand: 0.05
    alpha1: 0.02
    alpha2: 0.04
    alpha3: 0.01
    alpha4: 0.01
