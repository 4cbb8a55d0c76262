#!/bin/sh
# Writes random secrets to .env if it is absent, and says how to reach the service.
set -eu

secret() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }
setting() { sed -n "s/^$1=//p" .env | tail -n 1; }

if [ ! -e .env ]; then
    umask 077
    key=bayesd_$(secret)
    printf 'BAYESD_API_KEY=%s\nPOSTGRES_PASSWORD=%s\n' "$key" "$(secret)" > .env
    echo "Wrote new secrets to .env. Your admin key is $key"
else
    echo "Your admin key is BAYESD_API_KEY in .env."
fi

address=${PUBLISH_ADDRESS:-$(setting PUBLISH_ADDRESS)}
port=${PUBLISH_PORT:-$(setting PUBLISH_PORT)}
echo "bayesd will be at http://${address:-127.0.0.1}:${port:-8000}"
