# Any base under diff_drive_controller. Copy it, and add your sizes and limits, or base.urdf.
# If your controller has another name, change both topics.
version: 1
robot:
  max_speed: 0.3
  max_reverse: 0.1  # no more than the controller's linear.x.min_velocity allows; 0 if it cannot reverse
  detect_range: 0
  pickup_sensor: false
base:
  cmd_topic: diff_drive_controller/cmd_vel
  stamped: true
  odom_topic: diff_drive_controller/odom
  frame: base_link
