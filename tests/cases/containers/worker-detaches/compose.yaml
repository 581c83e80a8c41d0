services:
  worker:
    build: .
    command: celery -A shop worker --time-limit=60 --detach
    stop_grace_period: 75s
    restart: unless-stopped
