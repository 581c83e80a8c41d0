"""Reads PHP without running it. Only `parser` imports tree-sitter, and only once there is a file to read."""
