"""Suites, whole jobs in simulation, and the speed benchmark."""
