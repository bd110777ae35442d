"""Alarm kinds, their delays and their life cycle."""
