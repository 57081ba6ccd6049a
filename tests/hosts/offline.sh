#!/bin/sh
# Runs a command in a network namespace that has only loopback, where the system allows one.
# It takes the place of Cargo's usual runner, and so has to call that for the limits.
set -- "$(dirname "$0")/../../.cargo/limit-tests.sh" "$@"
[ "$(id -u)" = 0 ] || as_root=--map-root-user
if unshare --net ${as_root:+"$as_root"} ip link set lo up 2>/dev/null; then
    # Only starting loopback needs root, and Gitea refuses to run as it.
    [ -z "$as_root" ] || set -- unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
    exec unshare --net ${as_root:+"$as_root"} sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
echo "No network namespace is available: the agents run with their telemetry off, but not cut off." >&2
exec "$@"
