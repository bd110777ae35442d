"""Recordings to results: one file, many, a trend of snapshots, or a baseline."""
