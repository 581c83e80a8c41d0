"""From what other tools send to records that are safe to store. Nothing here imports Django."""
