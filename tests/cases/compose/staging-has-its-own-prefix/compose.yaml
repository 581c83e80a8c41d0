services:
  web:
    image: registry.example.com/shop:1.4
    command: gunicorn shop.wsgi
    stop_grace_period: 40s
    environment:
      DSN: host=db.example.com dbname=shop
      AWS_STORAGE_BUCKET_NAME: shop-media
      AWS_LOCATION: live
