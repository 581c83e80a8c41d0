#!/bin/sh
trap 'kill -TERM "$worker"; wait "$worker"' TERM INT

"$@" &
worker=$!
wait "$worker"
rm -f /tmp/ready
