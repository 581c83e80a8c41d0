x-deploy: &deploy
  placement:
    constraints: [node.role == worker]
  update_config:
    order: start-first

services:
  web:
    image: registry.example.com/orchard:2.0.0
    command: gunicorn orchard.wsgi
    stop_grace_period: 35s
    deploy: *deploy

  beat:
    image: registry.example.com/orchard:2.0.0
    command: celery -A orchard beat
    deploy: *deploy
