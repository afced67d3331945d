"""Joins a Trodden service to ROS 2. It is a client of the public protocol."""
