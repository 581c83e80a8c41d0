"""What every app stands on: keys, encryption, rate limits, health, logs, and the processes that serve."""
