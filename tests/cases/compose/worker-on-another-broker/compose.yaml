services:
  web:
    image: registry.example.com/shop:1.4
    command: gunicorn shop.wsgi
    stop_grace_period: 40s
    environment:
      CELERY_BROKER_URL: redis://redis.example.com/0
  worker:
    image: registry.example.com/shop:1.4
    command: celery -A shop worker --time-limit=60
    stop_grace_period: 75s
    environment:
      CELERY_BROKER_URL: redis://redis.example.com/1
