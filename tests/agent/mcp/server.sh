#!/usr/bin/env bash
# shellcheck source=/dev/null
# A stdio MCP server for what no real one does on demand. Its folder, the first argument, holds:
#   starts, heard   written here: the id of each process, and each line received
#   page.CURSOR     a result for tools/list; the first is page.0
#   on.NAME         code to run at `start`, at the `end` of input, or for a method or a tool
dir=$1
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
say() { answer '{"content":[{"type":"text","text":"'"$1"'"}]}'; }
field() { [[ $line =~ .*\"$1\":\"?([^\",}]*) ]] && printf %s "${BASH_REMATCH[1]}"; }

echo $$ >>"$dir/starts"
[ ! -e "$dir/on.start" ] || . "$dir/on.start"
while IFS= read -r line; do
    printf '%s\n' "$line" >>"$dir/heard"
    { id=$(field id) && step=$(field method); } || continue
    [ "$step" != tools/call ] || step=$(field name)
    step=${step##*/}
    if [ -e "$dir/on.$step" ]; then
        . "$dir/on.$step"
        continue
    fi
    case $step in
    initialize) answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1"}}' ;;
    list) answer "$(<"$dir/page.$(field cursor || echo 0)")" ;;
    discover) refuse -32601 'no such method' ;;
    pid) say $$ ;;
    *) say "ran $step" ;;
    esac
done
[ ! -e "$dir/on.end" ] || . "$dir/on.end"
