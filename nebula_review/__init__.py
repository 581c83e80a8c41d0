"""Nebula Review: what a deploy does to the work each process holds."""
