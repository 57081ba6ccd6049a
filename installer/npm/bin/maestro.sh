#!/bin/sh
# A shell can hand its process over, so signals and the exit status are the executable's own.
dir=$(node -e 'require(fs.realpathSync(process.argv[1]) + "/../../locate.cjs")' "$0") || exit
exec "$dir/maestro" "$@"
