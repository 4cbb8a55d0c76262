#!/bin/sh
# Writes a random admin key to .env if there is no such file, and says how to reach the service.
set -eu

# The first word of a value in .env, where Compose allows `export`, quotes, comments and CRLF.
setting() { sed -En "s/^ *(export +)?$1 *= *[\"']?([^\"'[:space:]]*).*/\2/p" .env | tail -n 1; }

if [ ! -e .env ]; then
    umask 077
    key=bayesd_$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
    echo "BAYESD_API_KEY=$key" > .env
    echo "Wrote .env. Your admin key is $key"
elif [ -n "$(setting BAYESD_API_KEY)" ]; then
    echo "Your admin key is BAYESD_API_KEY in .env."
else
    echo ".env holds no key. To make one: docker compose exec bayesd bayesd keys create --role admin"
fi

if [ -n "${BAYESD_API_KEY:-}" ] && [ "$BAYESD_API_KEY" != "$(setting BAYESD_API_KEY)" ]; then
    echo "The BAYESD_API_KEY in your shell is not used."
fi

# For these two Compose prefers the shell's value, even an empty one.
address=${PUBLISH_ADDRESS-$(setting PUBLISH_ADDRESS)}
port=${PUBLISH_PORT-$(setting PUBLISH_PORT)}
echo "bayesd will be at http://${address:-127.0.0.1}:${port:-8000}"
