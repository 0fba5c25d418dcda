# shellcheck shell=bash
# The shell test harness: `check` and `check_with` count, `finish` reports.

passed=0 failed=0 skipped=0
has=$PWD/tests/support/has
# shellcheck disable=SC2034 # Where scripts/install-tools puts its programs, for the checks.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/nicsel

# check NAME COMMAND...: passes if COMMAND does. It runs in a subshell that stops at the first
# failure. Its output is shown if it fails; lines that start with "> " are always shown.
check() {
    local name=$1 log status started=$SECONDS
    shift
    log=$(mktemp)
    # Under "if" or "||" the shell ignores "set -e", and only a check's last command would count.
    (set -e; false; exit 0)
    status=$?
    ((status)) || { echo "check '$name' is called where it cannot fail" >&2; exit 2; }
    (set -eo pipefail; "$@") >"$log" 2>&1
    status=$?
    if ((status == 0)); then
        echo "ok    $name ($((SECONDS - started)) s)"
        sed -n 's/^> /        /p' "$log"
        passed=$((passed + 1))
    else
        echo "FAIL  $name (status $status)"
        tail -n 60 "$log" | sed 's/^/        /'
        failed=$((failed + 1))
    fi
    rm -f "$log"
}

# can_run 'INPUT...' NAME: fails, and counts NAME as skipped, if tests/support/has misses an input.
# Where $MAY_LACK is set, as in CI, the lack of an input that it does not list is a failure.
can_run() {
    local input why
    for input in $1; do
        why=$("$has" "$input") && continue
        if [[ -v MAY_LACK && " $MAY_LACK " != *" $input "* ]]; then
            echo "FAIL  $2: it may not be skipped, but $why"
            failed=$((failed + 1))
        else
            echo "skip  $2: $why"
            skipped=$((skipped + 1))
        fi
        return 1
    done
}

# check_with 'INPUT...' NAME COMMAND...: a check that is skipped without those inputs.
check_with() {
    if can_run "$1" "$2"; then check "${@:2}"; fi
}

# run_files FOLDER [NAME...]: runs the checks in FOLDER/NAME.sh, or in every file there.
run_files() {
    local folder=$1 names=("${@:2}") name
    ((${#names[@]})) || mapfile -t names < <(basename -s .sh "$folder"/*.sh)
    for name in "${names[@]}"; do
        echo "== $name"
        bash -n "$folder/$name.sh" || check "$name.sh loads" false
        # Not part of an "||" list, which would switch off "set -e" in every check.
        # shellcheck source=/dev/null
        . "$folder/$name.sh"
    done
}

finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0 && passed + skipped > 0))
}

# The assertions below are for use inside a check, which they end on failure.

same() { # ACTUAL EXPECTED
    [[ $1 == "$2" ]] || { printf 'expected: %s\n  actual: %s\n' "$2" "$1"; exit 1; }
}

contains() { # TEXT PART
    [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\nin: %s\n' "$2" "$1"; exit 1; }
}

exits() { # STATUS COMMAND...
    local expected=$1 status=0
    shift
    "$@" || status=$?
    same "status $status" "status $expected"
}
