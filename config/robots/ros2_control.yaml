# Any base under diff_drive_controller. Copy it, and add your sizes and limits, or base.urdf.
# If your controller has another name, change both topics.
version: 1
robot:
  max_speed: 0.3
  detect_range: 0
  pickup_sensor: false
base:
  cmd_topic: diff_drive_controller/cmd_vel
  stamped: true
  odom_topic: diff_drive_controller/odom
  frame: base_link
