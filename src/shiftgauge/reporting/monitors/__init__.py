"""Monitors as the report and the overview show them. They are read only through their `History`."""
