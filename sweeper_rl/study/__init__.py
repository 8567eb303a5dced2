"""Judging policies and runs: evaluation, the doctor, reports, videos and sweeps."""
