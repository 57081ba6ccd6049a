#!/bin/sh
# What `npx maestro-hooks` runs. npx leaves no command on PATH, so this copies `maestro` too.
dir=$(node -e 'require(fs.realpathSync(process.argv[1]) + "/../../locate.cjs")' "$0") || exit
exec "$dir/maestro-install" ${HOME:+--bin-dir "$HOME/.local/bin"} "$@"
