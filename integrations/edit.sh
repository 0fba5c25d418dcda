# shellcheck shell=bash disable=SC2016 # The quoted programs are awk's.
# How a graft edits an upstream's tree. It finds its places by names, so it holds none of upstream's lines.
# A pattern is an extended regular expression. An edit that finds no place ends the graft.

here=$(dirname "$(realpath "$0")")
lines_out=0 lines_in=0

die() {
    echo "graft: $1" >&2
    exit 1
}

# Filters a file, and counts the lines that went out and came in.
rewrite() { # FILE COMMAND...
    local changes
    "${@:2}" <"$1" >"$1.new" || die "$1 is not as this graft expects"
    changes=$(diff "$1" "$1.new") && die "nothing in $1 is changed by: ${*:2}"
    lines_out=$((lines_out + $(grep -c '^<' <<<"$changes" || :)))
    lines_in=$((lines_in + $(grep -c '^>' <<<"$changes" || :)))
    mv "$1.new" "$1"
}

# Copies files of the graft's own into the tree.
add_files() { # FOLDER FILE...
    local file
    for file in "${@:2}"; do
        cp "$here/$file" "$1/"
        lines_in=$((lines_in + $(wc -l <"$here/$file")))
    done
}

drop_files() { # FILE...
    lines_out=$((lines_out + $(cat "$@" | wc -l)))
    rm "$@"
}

substitute() { # FILE SED-SCRIPT
    rewrite "$1" sed -E "$2"
}

# Replaces the lines from the first that matches FROM, up to the next that matches UNTIL, which stays.
# With AFTER, the search starts past the first line that matches that.
replace() { # FILE FROM UNTIL [TEXT [AFTER]]
    FROM=$2 UNTIL=$3 TEXT=${4:-} AFTER=${5:-} rewrite "$1" awk '
        inside && $0 ~ ENVIRON["UNTIL"] { inside = 0 }
        is_past && !found && $0 ~ ENVIRON["FROM"] { found = inside = 1; if (ENVIRON["TEXT"]) print ENVIRON["TEXT"] }
        !inside { print }
        $0 ~ ENVIRON["AFTER"] { is_past = 1 }
        END { exit !found || inside }'
}

insert_before() { # FILE PATTERN TEXT
    PATTERN=$2 TEXT=$3 rewrite "$1" awk '
        !found && $0 ~ ENVIRON["PATTERN"] { found = 1; print ENVIRON["TEXT"] }
        { print }
        END { exit !found }'
}

# Removes the definitions of functions, each with the lines above it as far as a blank one.
drop_functions() { # FILE NAME...
    local name
    for name in "${@:2}"; do
        NAME=$name rewrite "$1" awk '
            { held = held $0 "\n" }
            $0 ~ "^([a-z][^(]*[ *])?" ENVIRON["NAME"] "[(]" { is_head = 1 }
            is_head && /;$/ { is_head = 0 }
            is_head && /^[{]/ { is_head = 0; inside = found = 1 }
            inside && /^}/ { inside = 0; held = "" }
            !inside && /^$/ { printf "%s", held; held = "" }
            END { printf "%s", held; exit !found || inside }'
    done
}

report() {
    echo "$lines_out lines went out, and $lines_in came in"
}
