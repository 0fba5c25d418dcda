# shellcheck shell=bash
# Real Mooncake moves host memory over the devices in the map that `nicsel map` wrote.

# Prints the devices that it opened and those that sent. Its memory is on the NUMA node of its CPUs.
mooncake_write() { # CPUS
    PYTHONPATH=${tools:?}/mooncake timeout -k 5 300 taskset -c "$1" \
        /usr/bin/python3 tests/lab/clients/mooncake_write.py | paste -sd ';'
}

mooncake_uses() { # CPUS EXPECTED [FLAG...]
    local devices
    nicsel map --for mooncake "${@:3}" >/tmp/mooncake.json
    devices=$(MC_CUSTOM_TOPO_JSON=/tmp/mooncake.json mooncake_write "$1")
    same "$devices" "$2"
}

mooncake_without_a_map() {
    local devices
    devices=$(mooncake_write 2,3)
    same "$devices" "opened rxe1 rxe2 rxe3;sent on rxe2 rxe3"
}

check_with mooncake "without a map, Mooncake sends on the devices of the memory's NUMA node" mooncake_without_a_map
check_with mooncake "a map keeps that" \
    mooncake_uses 2,3 "opened rxe1 rxe2 rxe3;sent on rxe2 rxe3"
check_with mooncake "it does not open a device that the map leaves out" \
    mooncake_uses 0,1 "opened rxe1 rxe3;sent on rxe1" --exclude rxe2
