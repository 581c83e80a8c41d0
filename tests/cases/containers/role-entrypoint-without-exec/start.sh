#!/usr/bin/env bash
set -e

case "$CONTAINER_ROLE" in
  mail) exec php artisan queue:work --queue=mail --tries=3 --timeout=60 ;;
  reports) php artisan queue:work --queue=reports --tries=3 --timeout=60 ;;
  *) echo "Unknown role" >&2; exit 1 ;;
esac
