#!/bin/sh
dir=$(node -e 'require(fs.realpathSync(process.argv[1]) + "/../../locate.cjs")' "$0") || exit
exec "$dir/maestro-install" "$@"
