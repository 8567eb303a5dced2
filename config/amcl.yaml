# For Nav2's AMCL in the simulation. The bridge gives it the initial pose of each episode.
/**:
  ros__parameters:
    use_sim_time: true
    base_frame_id: base_footprint
    laser_max_range: 4.0
    # Tighter than Nav2's defaults, since the grid is painted from this pose.
    sigma_hit: 0.05
    z_hit: 0.95
    z_rand: 0.05
    alpha1: 0.02
    alpha2: 0.04
    alpha3: 0.01
    alpha4: 0.01
