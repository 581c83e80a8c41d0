services:
  worker:
    build: .
    command: supervisord -c supervisord.conf
    stop_grace_period: 90s
