services:
  web:
    image: registry.example.com/shop:1.4
    command: gunicorn shop.wsgi
    stop_grace_period: 40s
    environment:
      DSN: Server=db.example.com;Uid=shop;Pwd=quartzowl;Database=shop
      AWS_STORAGE_BUCKET_NAME: shop-media
