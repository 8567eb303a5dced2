"""Charts, the report, the doctor and videos."""
