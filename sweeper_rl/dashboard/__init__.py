"""The live page and Home Assistant, as clients of a running stack. Nothing here knows ROS."""
