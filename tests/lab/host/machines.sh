# shellcheck shell=bash
# For rdma-vm: the virtual hardware. Each boot_* function becomes QEMU, so call it in the background.
# shellcheck disable=SC2154 # The settings are rdma-vm's.

shares=()
share() { # TAG DIR [OPTIONS]
    shares+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:-}"
             -device "virtio-9p-pci,bus=pcie.0,fsdev=$1,mount_tag=$1")
}

boot() { # HOST QEMU-OPTION...
    local host=$1 libraries=$tools/usr/lib/x86_64-linux-gnu
    local quick='mitigations=off cryptomgr.notests tsc=reliable no_timer_check'
    # Under load a guest can misjudge its clock fourfold, and then shapes its links wrongly.
    quick+=$(awk -F: '/^cpu MHz/ {printf " tsc_early_khz=%d", $2 * 1000; exit}' /proc/cpuinfo)
    shift
    LD_LIBRARY_PATH=$libraries:$tools/lib/x86_64-linux-gnu QEMU_MODULE_DIR=$libraries/qemu \
    exec timeout -k 5 "$limit" "$tools/usr/bin/qemu-system-x86_64" \
        -L "$tools/usr/share/qemu" -L "$tools/usr/share/seabios" \
        -nodefaults -display none -no-reboot -machine q35,sata=off -accel tcg,thread=multi -cpu "$cpu" \
        -kernel "$kdir/kernel" -initrd "$run/initrd" -serial "file:$run/$host.console" \
        -append "console=ttyS0 panic=-1 loglevel=$((verbose ? 7 : 4)) $quick lab.host=$host" \
        "$@" "${shares[@]}" </dev/null >>"$run/qemu.log" 2>&1
}

# One end of a cable. It is named by the node's number and the NIC's, which is "f" for mgmt.
cable() { # NAME THIS-END OTHER-END
    echo "dgram,id=cable$1,local.type=unix,local.path=$run/$2$1,remote.type=unix,remote.path=$run/$3$1"
}

# 2 sockets x 2 CPUs; per NUMA node one PCIe host bridge with two NICs.
boot_node() { # HOST QEMU-OPTION...
    local host=$1 node=0 numa i link slot machine=()
    shift
    [[ $host != node1 ]] || node=1
    for numa in 0 1; do
        machine+=(-object "memory-backend-ram,id=m$numa,size=2G"
                  -numa "node,nodeid=$numa,cpus=$((2 * numa))-$((2 * numa + 1)),memdev=m$numa"
                  -device "pxb-pcie,id=pxb$numa,bus=pcie.0,bus_nr=$((64 + 64 * numa)),numa_node=$numa")
        for i in $((2 * numa)) $((2 * numa + 1)); do
            link=hubport,id=cable$node$i,hubid=0 # a lone node's NICs lead only to each other
            ((nodes == 1)) || link=$(cable "$node$i" nic port)
            machine+=(-device "pcie-root-port,id=rp$i,bus=pxb$numa,chassis=$((i + 1))")
            slot=rp$i
            if [[ $gpus ]]; then # Stage 2 makes a GPU of each edu device.
                slot=nicslot$i
                machine+=(-device "x3130-upstream,id=switch$i,bus=rp$i"
                          -device "xio3130-downstream,id=$slot,bus=switch$i,chassis=$((i + 11))"
                          -device "xio3130-downstream,id=gpuslot$i,bus=switch$i,chassis=$((i + 21))"
                          -device "edu,bus=gpuslot$i")
            fi
            machine+=(-netdev "$link" -device "vmxnet3,bus=$slot,netdev=cable$node$i,mac=52:54:00:00:0$node:1$i,romfile=")
        done
    done
    ((nodes == 1)) || machine+=(-netdev "$(cable ${node}f nic port)"
        -device "virtio-net-pci,bus=pcie.0,netdev=cable${node}f,mac=52:54:00:00:0$node:1f,romfile=")
    boot "$host" -smp 4,sockets=2,cores=2 -m 4G "${machine[@]}" -numa dist,src=0,dst=1,val=21 "$@"
}

# The other end of every cable. Its kernel's bridges are the switches, and it is the router.
boot_switch() {
    local name machine=()
    for name in {0,1}{0,1,2,3,f}; do
        machine+=(-netdev "$(cable "$name" port nic)"
                  -device "virtio-net-pci,netdev=cable$name,mac=52:54:00:00:ff:$name,romfile=")
    done
    boot switch -m 512M "${machine[@]}"
}
