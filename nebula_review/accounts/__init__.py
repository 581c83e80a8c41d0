"""People: their accounts, sign-in and API tokens."""
