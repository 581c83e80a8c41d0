FROM php:8.4-cli
RUN docker-php-ext-install pcntl pdo_pgsql
WORKDIR /app
COPY . .
CMD ["./start.sh"]
