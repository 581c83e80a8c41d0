FROM serversideup/php:8.4-fpm-nginx
COPY . /var/www/html
