# shellcheck shell=bash
# For rdma-vm: puts QEMU and busybox into $tools, and the kernel into $kdir, unless they are there.
# Packages are unpacked, never installed, so root is not needed.
# shellcheck disable=SC2154,SC2317 # The settings are rdma-vm's; "cached" calls the make_* functions by name.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdma-vm
mkdir -p "$cache"

modules=(virtio_pci virtio_console virtio_net 9pnet_virtio 9p vmxnet3 dummy 8021q vxlan bridge
         crc32_generic libcrc32c rdma_rxe rdma_ucm sch_tbf)

unpack() { # DIR PACKAGE...
    local dir=$1 deb; shift
    mkdir -p "$dir" "$run/debs"
    (cd "$run/debs" && apt-get download "$@") >"$run/apt.log" 2>&1 ||
        die "cannot download $* (try apt-get update): $(tail -n 3 "$run/apt.log")"
    for deb in "$run"/debs/*.deb; do dpkg -x "$deb" "$dir"; rm "$deb"; done
}
depends() { apt-cache depends "$1" 2>/dev/null | awk -v re="^$2" '$1 == "Depends:" && $2 ~ re {print $2}'; }
cached() { # DIR FUNCTION: have FUNCTION fill DIR, once and atomically
    [[ -d $1 ]] && return
    say "preparing $1 (first use only)"
    rm -rf "$1.new"; mkdir "$1.new"; "$2" "$1.new"; mv "$1.new" "$1"
}

make_tools() { # QEMU, a static busybox, and those of their libraries the host lacks
    local missing
    missing=$(apt-get -s install --no-install-recommends qemu-system-x86 2>/dev/null | awk '/^Inst/ {print $2}' || :)
    # shellcheck disable=SC2086
    unpack "$1" qemu-system-{x86,common,data} seabios busybox-static $missing
}

make_kernel() { # the kernel, and the modules we need in load order
    local image version payload module n=10
    image=$(depends "$kernel" linux-image- || :) # a meta-package names the real one
    unpack "$run/k" "${image:-$kernel}"
    [[ -d $run/k/lib ]] || ln -s usr/lib "$run/k/lib"
    version=$(ls "$run/k/lib/modules")
    depmod -b "$run/k" "$version"
    # Undoing xz here instead of in the emulated guest saves seconds on each boot.
    image=$run/k/boot/vmlinuz-$version
    payload=$((($(od -An -tu1 -j497 -N1 "$image") + 1) * 512 + $(od -An -tu4 -j584 -N4 "$image")))
    tail -c +$((payload + 1)) "$image" >"$run/payload"
    xz -dc --single-stream <"$run/payload" >"$1/kernel" 2>/dev/null || cp "$image" "$1/kernel"
    echo "$version" >"$1/version"
    mkdir "$1/modules"
    modprobe -C /dev/null -d "$run/k" -S "$version" -a --show-depends "${modules[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ {print $2}' >"$run/modules"
    while read -r module; do
        n=$((n + 1))
        xz -dcf "$module" >"$1/modules/$n-$(basename "$module" .xz)"
    done <"$run/modules"
}

unpack_headers() { # PACKAGE...: the kernel's headers and these packages, under $run/h. Sets $headers.
    local package
    package=linux-headers-$(<"$kdir/version") headers=$run/h/usr/src/$package
    # shellcheck disable=SC2046
    unpack "$run/h" "$package" $(depends "$package" 'linux-(headers|kbuild)') "$@"
    sed -i "s| /usr/src/| $run/h/usr/src/|g" "$headers/Makefile"
}

compile_module() { # NAME DIR [MAKE-ARGUMENT...]: from $run/NAME into DIR/NAME.ko
    make -j"$(nproc)" -C "$headers" M="$run/$1" CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules >"$run/make.log" 2>&1 ||
        die "cannot compile $1 (needs make, gcc, libelf1): $(tail "$run/make.log")"
    strip -g -o "$2/$1.ko" "$run/$1/$1.ko"
}

make_parent() {
    unpack_headers
    mkdir "$run/rxe_parent"
    cp "$lab/host/rxe_parent.c" "$run/rxe_parent/"
    printf '%s\n' 'obj-m = rxe_parent.o' 'ccflags-y = -Werror' >"$run/rxe_parent/Kbuild"
    compile_module rxe_parent "$1"
}

make_siw() { # Debian's kernels leave siw out: compile it from Debian's source
    local source
    source=linux-source-$(cut -d. -f1,2 "$kdir/version")
    unpack_headers "$source"
    tar -C "$run" -xf "$run/h/usr/src/$source.tar.xz" --strip-components=4 "$source/drivers/infiniband/sw/siw"
    compile_module siw "$1" CONFIG_RDMA_SIW=m
}

tools=$cache/tools kdir=$cache/$kernel-$(cksum <<<"${modules[*]}" | cut -d" " -f1)
parent=$kdir/parent-$(cksum <"$lab/host/rxe_parent.c" | cut -d" " -f1)
{
    flock 9
    cached "$tools" make_tools
    cached "$kdir" make_kernel
    cached "$parent" make_parent
    [[ -z $siw ]] || cached "$kdir/siw" make_siw
} 9>"$cache/lock"
