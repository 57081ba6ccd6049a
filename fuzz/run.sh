#!/usr/bin/env bash
# Fuzzes each target named, or all, for SECONDS each. Needs stable Rust and a C++ compiler.
#   fuzz/run.sh SECONDS [TARGET...]
# A fault leaves its input and its message in target/fuzz/TARGET/findings, and the exit code is 1.
set -euo pipefail
cd "$(dirname "$0")/.."

# Each target's seeds in hooks-fixtures/, then the source whose strings make its dictionary.
declare -A targets=(
    [json]=':src/untrusted/json.rs tests/untrusted'
    [clean]=':src/untrusted/mod.rs'
    [redact]=':src/untrusted tests/untrusted'
    [payload]='claude-code/*.json */hook-*.json:src/hosts/payload.rs src/hosts/claude/events.rs'
    [settings]='formats/*.toml:src/gate/settings tests/gate/settings.rs'
    [git]=':src/repo/status.rs src/repo/content.rs'
    [remote]=':src/forge/repository.rs src/forge/remote.rs'
    [ci-log]='ci-logs/*:src/forge/github/log.rs src/forge/gitea/log.rs src/forge/gitlab/trace.rs src/forge/excerpt.rs'
    [workflow]=':src/forge/workflow'
    [comment]=':src/gate/rules/visible.rs'
    [rollout]='codex/*.jsonl:src/hosts/codex'
    [shell]=':src/transcripts/writes.rs'
    [claude]='claude-code/*.jsonl:src/transcripts/formats/claude src/transcripts/formats/content.rs'
    [codex]='codex/*.jsonl:src/transcripts/formats/codex'
    [droid]='droid/*.jsonl:src/transcripts/formats/droid.rs'
    [pi]='pi/sessions/*:src/transcripts/formats/pi.rs'
    [gemini]='gemini/*.jsonl:src/transcripts/formats/gemini.rs src/transcripts/formats/parts.rs'
    [copilot]='copilot/*.jsonl:src/transcripts/formats/copilot.rs'
    [qwen]='qwen/*.jsonl:src/transcripts/formats/qwen.rs src/transcripts/formats/parts.rs'
    [opencode]='formats/gate-transcript-*:src/transcripts/formats/opencode.rs'
    [maestro]=':src/transcripts/formats/maestro.rs'
    [last-words]=':src/gate/rules/last_words/phrases'
    [nudge]='nudges/messages.tsv:src/transcripts/nudge'
    [readiness]='maestri-screens/*.txt pi/screens/*.txt:src/maestri/readiness.rs tests/maestri/screens.rs'
    [envelope]='maestri-screens/reply-*:src/maestri/asks/envelope.rs'
    [receipt]='firstmate/receipt.json formats/ask-*:src/maestri/asks/receipt.rs'
    [firstmate]='firstmate/*.request.json:src/maestri/firstmate.rs'
    [install-json]=':src/install/hooks.rs src/hosts/claude/wiring.rs'
    [install-jsonc]=':src/install/hooks.rs src/install/comments.rs src/hosts/gemini/wiring.rs'
    [install-toml]=':src/hosts/codex/config.rs src/hosts/codex/wiring.rs tests/installer/identity.rs'
    [stream]=':src/agent/providers/chat/stream.rs src/agent/providers/chat/echo.rs'
    [messages]=':src/agent/providers/messages/stream.rs'
    [responses]=':src/agent/providers/responses/stream.rs'
    [pdf-content]=':src/agent/tools/files/pdf/content.rs'
    [project]=':src/cli/run/project'
    [schema]=':src/agent/providers/schema.rs'
    [session]=':src/agent/sessions/format.rs'
    [mcp-config]=':src/agent/mcp/config.rs'
    [page]=':src/agent/tools/web/page.rs'
    [hooks]=':src/cli/run/hooks'
)

# Small inputs run faster, so a log is cut into its header with each three lines.
seed() {
    local file name text count=0
    for file in $(cd hooks-fixtures && eval echo "${targets[$1]%:*}"); do
        name=$2/${file//\//-}
        case $file in
        *.jsonl) awk -v to="$name" 'NR == 1 { head = $0 } { print head "\n" a "\n" b "\n" $0 >to NR; close(to NR); a = b; b = $0 }' ;;
        *.tsv) cut -f2 | split -l1 - "$name" ;;
        *) cat >"$name" ;;
        esac <"hooks-fixtures/$file"
    done
    while read -r name text; do
        count=$((count + 1))
        [[ $name != "$1" ]] || printf %b "$text" >"$2/sample-$count"
    done <fuzz/samples.txt
}

seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
shift
(($#)) || set -- "${!targets[@]}"
fuzzer=${FUZZER-}
if [[ -z $fuzzer ]]; then
    fuzz/cargo.sh build
    fuzzer=$PWD/target/$(rustc --print host-tuple)/debug/maestro-fuzz
fi
FUZZ_SCRATCH=$(mktemp -d)
trap 'rm -rf "$FUZZ_SCRATCH"' EXIT
export FUZZ_SCRATCH FUZZ_TARGET

status=0
for FUZZ_TARGET; do
    read -ra sources <<<"${targets[$FUZZ_TARGET]#*:}"
    dir=target/fuzz/$FUZZ_TARGET
    rm -rf "$dir/findings"
    mkdir -p "$dir"/{corpus,findings}
    seed "$FUZZ_TARGET" "$dir/corpus"
    grep -rohP '"[ !#-\[\]-~]{1,60}"' "${sources[@]}" | sort -u >"$dir/dictionary"
    TIMEFORMAT="$FUZZ_TARGET: %U s user, %S s system"
    # libFuzzer reports an input that takes 2 GB or 120 s, but looks only once a second.
    time (cd "$dir" && ulimit -S -d $((4 << 20)) && timeout --foreground --signal=KILL $((seconds + 600)) \
        "$fuzzer" corpus -dict=dictionary -artifact_prefix=findings/ -max_len=8192 \
        -len_control=100 -max_total_time="$seconds" -timeout=120 -print_final_stats=1 2>log) || status=1
    grep -h number_of_executed_units "$dir/log" || tail "$dir/log"
    if find "$dir/findings" -type f ! -name 'slow-unit-*' | grep .; then status=1; fi
done
exit "$status"
