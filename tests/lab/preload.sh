# shellcheck shell=bash
# For lab checks of the preload library.

shim=$STAGE/lib/libnicsel-preload.so

steered() { # [VARIABLE=VALUE...] COMMAND...
    env LD_PRELOAD="$shim" "$@"
}

# pair PORT COMMAND...: runs COMMAND as a server, and once that listens on PORT, as its client.
pair() {
    local port=$1 server status=0
    shift
    timeout 120 "$@" &
    server=$!
    until [[ $(ss -Hltn "sport = $port") ]]; do
        kill -0 $server 2>/dev/null || { wait $server; return; }
        sleep 0.1
    done
    timeout 120 "$@" 127.0.0.1 || { status=$?; kill $server 2>/dev/null || :; }
    wait $server || status=$((status ? status : $?))
    return $status
}

show() { # LABEL TEXT
    printf '> %-8s %s\n' "$1:" "$2"
}
