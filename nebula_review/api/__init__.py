"""The JSON API. Each module holds a router; root.py joins them."""
