# shellcheck shell=bash
# What the checks of an install share. Source it from the root of the checkout.
. tests/support/harness.sh

repo=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck disable=SC2034
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

chooses() { # [LOADER...] PROGRAM built from examples/first_nic.c
    same "$(NICSEL_EXAMPLE=gpu-node NICSEL_GPU=3 "$@" 2>&1)" \
        "mlx5_3 port 1, GID 0: InfiniBand at 200 Gb/s, on GPU 3's PCIe switch"
}

selects() { # [LOADER...] NICSEL
    same "$("$@" select --example bluefield2)" "mlx5_2:1 gid 1"
}

# Builds the README's program as $work/linked.
# shellcheck disable=SC2120
link_first_nic() { # [PKG-CONFIG-OPTION [CC-OPTION]]
    local flags
    # pkg-config escapes blanks with backslashes.
    # shellcheck disable=SC2162
    read -a flags <<<"$(pkg-config ${1:+"$1"} --cflags --libs nicsel)"
    "${CC:-cc}" -std=c99 -pedantic -Wall -Wextra -Werror ${2:+"$2"} -o "$work/linked" "$repo/examples/first_nic.c" "${flags[@]}"
}

# Builds "$work/lister" dlsym "$work/verbs.so", which prints the list that it gets of these devices.
build_lister() {
    local compile=("${CC:-cc}" -Wall -Wextra -Werror)
    "${compile[@]}" -D_GNU_SOURCE -shared -fPIC -DVARIABLE='"DEVICES"' -o "$work/verbs.so" "$repo/preload/tests/verbs_double.c"
    "${compile[@]}" -o "$work/lister" "$repo/c-tests/support/verbs_loaded.c" -ldl
    export DEVICES="mlx5_0 mlx5_1 mlx5_5"
}

steers() { # NICSEL [LOADER...]
    build_lister
    same "$(LD_LIBRARY_PATH='' "$1" run --example gpu-node --gpu 5 -- "${@:2}" "$work/lister" dlsym "$work/verbs.so" |
        cut -d ' ' -f 1)" mlx5_5
}

# The README's program and the command work from packages that are unpacked under ROOT.
works_under() { # ROOT LIBDIR
    export LD_LIBRARY_PATH=$1$2 PKG_CONFIG_PATH=$1$2/pkgconfig PKG_CONFIG_SYSROOT_DIR=$1
    link_first_nic
    chooses "$work/linked"
    selects "$1/usr/bin/nicsel"
    steers "$1/usr/bin/nicsel"
}

# Packages hold all that `make install` does. They add documents, and compress or move a few files.
holds_the_install() { # ROOT LIBDIR
    rm -rf "$work/whole"
    make -s -C "$repo" install DESTDIR="$work/whole" PREFIX=/usr LIBDIR="$2"
    files() {
        (cd "$1" && find usr ! -type d) | grep -Ev '^usr/(share/(doc|licenses)|lib/\.build-id)/' |
            sed 's/\.gz$//; s/vendor-completions/site-functions/' | sort
    }
    diff <(files "$work/whole") <(files "$1")
}

# Makes a repository whose one commit is the working tree. The dates are fixed, so that the same files
# make the same commit.
snapshot() { # DIR
    local git=(git -C "$repo" --git-dir="$1" --work-tree=. -c user.name=test -c user.email=test@example.com)
    rm -rf "$1"
    git init -q --bare "$1"
    "${git[@]}" add --all
    GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000' "${git[@]}" commit -q --no-gpg-sign -m tree
}

# Optimising takes minutes, so a build that proves only its own steps goes without.
without_optimising() {
    export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
    # The library has a level of its own, which no variable of a profile overrides.
    export RUSTFLAGS=-Copt-level=0
}

with_the_oldest_rust() {
    export PATH=$tools/aarch64/bin:$PATH CARGO=cargo
    contains "$(rustc --version)" "rustc $(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$repo/Cargo.toml")."
}

# Prints the newest version of glibc that any of these asks for.
glibc_floor() { # FILE...
    readelf -V "$@" | sed -n 's/.*Name: GLIBC_\([^ ]*\).*/\1/p' | sort -V | tail -n 1
}
