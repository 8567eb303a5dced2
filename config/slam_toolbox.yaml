# For slam_toolbox, with `deploy map:=live`. The stack adds the frames, the scan's topic and the lidar's range.
# The node refuses a whole number where it wants a fraction, so keep each `.0`.
/**:
  ros__parameters:
    mode: mapping
    map_name: map  # not /map, so that it follows the robot's namespace
    resolution: 0.025  # on a coarser grid, the robot leaves out narrow gaps and touches more
    enable_interactive_mode: false
    stack_size_to_use: 40000000

    # The robot drives only where the map shows floor, so the map has to keep up with it.
    map_update_interval: 1.0
    minimum_time_interval: 0.2
    minimum_travel_distance: 0.15
    minimum_travel_heading: 0.3
    transform_publish_period: 0.1  # three Python nodes read each of these
    transform_timeout: 0.2

    # Scans are closer together than by default, so these hold as many metres of them.
    scan_buffer_size: 20
    loop_match_minimum_chain_size: 20
    scan_buffer_maximum_scan_distance: 10.0
    link_scan_maximum_distance: 1.5
    link_match_minimum_response_fine: 0.1

    do_loop_closing: true
    loop_search_maximum_distance: 3.0
    # A home's corridors look alike, and a wider search or a poorer match takes one for another.
    loop_search_space_dimension: 2.0
    loop_match_maximum_variance_coarse: 3.0
    loop_match_minimum_response_coarse: 0.6
    loop_match_minimum_response_fine: 0.75
    correlation_search_space_dimension: 0.5
    correlation_search_space_resolution: 0.01
    correlation_search_space_smear_deviation: 0.05
    coarse_search_angle_offset: 0.7  # a sweeper brushes past furniture, which may turn it unknown to the wheels
    minimum_distance_penalty: 0.5
    use_response_expansion: true
