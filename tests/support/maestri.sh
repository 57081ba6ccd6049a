# shellcheck shell=sh
# Stands in for the Maestri CLI. Its canvas is the folder of $MAESTRI_SOCKET:
#   calls          each call, appended as its argument count and its arguments, all NUL-terminated
#   screen         what `check` prints for any agent whose name starts with Reviewer
#   hold           `ask` blocks while this exists
#   COMMAND.sh     runs first: it may exit in the command's place, or set $reply for `ask`
#   ../AGENT.tmux  the socket of a tmux server: `check` and `ask` use its terminal
# A command line that the real CLI's manual does not allow gets exit 64.

canvas=${MAESTRI_SOCKET%/*}
printf '%s\0' "$#" "$@" >>"$canvas/calls"
# shellcheck disable=SC1090
[ ! -e "$canvas/$1.sh" ] || . "$canvas/$1.sh"

usage() {
    echo "usage: maestri COMMAND ..." >&2
    exit 64
}

# The real CLI prints some errors with exit 0.
missing() {
    echo "$1 '$2' not found"
    exit 0
}

term() {
    tmux -uS "$canvas/../$agent.tmux" "$@"
}

find_agent() {
    agent=$1
    [ -S "$canvas/../$agent.tmux" ] && return 0
    case $agent in Reviewer*) return 1 ;; esac
    missing Terminal "$agent"
}

ask_terminal() {
    printf '%b' "$1" | term load-buffer -
    term paste-buffer -p
    sleep 0.5
    before=$(term capture-pane -p | grep '%/')
    term send-keys Enter
    # The footer's token counts change once the model has answered.
    until [ "$(term capture-pane -p | grep '%/')" != "$before" ] &&
        ! term capture-pane -p | grep -q '^── '; do
        sleep 0.1
    done
    term capture-pane -p
}

ask_script() {
    while [ -e "$canvas/hold" ]; do sleep 0.05; done
    printf ' %b\n\n' "$1"
    case $1 in *"Request ID: "*)
        id=${1##*Request ID: }
        printf ' <<<MAESTRI_REPLY_BEGIN:%.36s>>>\n\n %s\n\n' "$id" "${reply:-Looks fine.}"
        printf ' <<<MAESTRI_REPLY_END:%.36s>>>\n' "$id"
        ;;
    esac
    printf '\n────\n\n────\n~/repo\n0.1%%/128k (auto)    model\n'
}

portal() {
    case $1:$(($# - 1)) in
    create:1 | create:2) echo "Created portal" ;;
    create:3) [ "$2" = --simulator ] || [ "$3" = --size ] || usage; echo "Created portal" ;;
    create:4) [ "$4" = --size ] || usage; echo "Created portal" ;;
    devices:0) echo "Pixel 9 (emulator)" ;;
    info:1 | close:1 | resize:3 | ua:[12]) echo "$2: done" ;;
    snapshot:1) printf 'viewport: 780x520  url: http://localhost:3000  title: Home\n@e1 a "Home" [10,5 60x20]\n' ;;
    screenshot:1) echo "Saved to $TMPDIR/maestri-portal-0b6d1c52-93ae-4f07-8c11-5e2a7d90c3f8.png" ;;
    html:1 | logs:1 | text:2 | evaluate:2) echo "error: a page may say anything" ;;
    edit:3) [ "$3" = --url ] || usage; echo ok ;;
    navigate:2 | click:2 | focus:2 | uncheck:2 | hover:2 | scrollintoview:2 | tap:2) echo ok ;;
    fill:3 | type:[23] | key:2 | button:2 | select:3 | selectall:[12] | clear:[12]) echo ok ;;
    scroll:[34] | drag:3 | swipe:3 | wait:3 | logs-start:1 | launch:2 | terminate:2) echo ok ;;
    *) echo "unknown portal action: $1" ;;
    esac
}

case $1:$2:$# in
list::1) printf 'You:\n  - name: "Lead", maestro: true\n\nConnected agents:\n  - name: "Reviewer"\n' ;;
check:*:2) if find_agent "$2"; then term capture-pane -p; else cat "$canvas/screen"; fi ;;
ask:*:3) if find_agent "$2"; then ask_terminal "$3"; else ask_script "$3"; fi ;;
role:list:2) echo '  - name: "Critic"' ;;
role:show:3) [ "$3" = Critic ] || missing Role "$3"; echo "Find faults." ;;
role:create:6) [ "$5 $6" = "--scope current" ] || usage; echo "Created role '$3'" ;;
note:read:[345]) [ "$3" = Plan ] || missing Note "$3"; printf '[1 lines total]\n1\tShip it.\n' ;;
note:create:5) [ "$3" = --name ] || usage; echo "Created note '$4'" ;;
note:create:7) [ "$3 $5" = "--name --stack" ] || usage; echo "Created note '$4'" ;;
note:edit:5 | note:stack:[34]) [ "$3" = Plan ] || missing Note "$3"; echo OK ;;
portal:*) shift; portal "$@" ;;
*) usage ;;
esac
