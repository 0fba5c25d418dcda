# shellcheck shell=bash
# For checks on two nodes.

# Unlike lab-rsh, this keeps the words as they are, and passes on where programs and libraries lie.
on() { # NODE [VARIABLE=VALUE...] COMMAND...
    local words=(env "PATH=$PATH" "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" "${@:2}")
    lab-rsh "$1" exec "${words[@]@Q}"
}

# Runs COMMAND on both nodes at once, and fails if either does. The outputs stay in $OUT/node0.out
# and $OUT/node1.out, and are printed in that order.
on_both() { # [VARIABLE=VALUE...] COMMAND...
    local status=0
    on node1 "$@" >"$OUT/node1.out" &
    env "$@" >"$OUT/node0.out" || status=$?
    wait $! || status=$?
    cat "$OUT"/node{0,1}.out
    return $status
}
