"""From what a person sent to what a revision holds. It runs in the sandbox and in `push`, so it imports no Django."""
