# shellcheck shell=bash
# Sourced by every script: where things are, --help, and how Debian packages get installed.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/khist
export PATH=$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }

die() {
    say "$@"
    exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

bad_usage() {
    usage >&2
    exit 2
}

[[ ${1-} != -h && ${1-} != --help ]] || { usage && exit; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "$1 needs root: run this as root, or install sudo"
        sudo "$@"
    fi
}

# packages PURPOSE...: their lines of packages.txt, one package a line.
packages() {
    local purpose
    for purpose; do
        sed -n "s/^$purpose: *//p" "$root/scripts/packages.txt" | tr -s ' ' '\n' | grep . ||
            die "scripts/packages.txt has no purpose '$purpose'"
    done
}

# need PURPOSE...: installs the packages that are missing.
need() {
    local wanted missing
    if ! command -v apt-get >/dev/null; then
        say "not Debian: expecting the equivalents of $(packages "$@" | xargs)"
        return
    fi
    wanted=$(packages "$@" | sort -u)
    mapfile -t missing < <(comm -23 - <(dpkg-query -Wf '${db:Status-Status} ${Package}\n' |
        sed -n 's/^installed //p' | sort -u) <<<"$wanted")
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    # One unreachable repository fails the update, though the install may not need it.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0 "${missing[@]}" >&2
}

# cached NAME MAKER [ARGUMENT...]: unless $cache/NAME is there, has MAKER fill the empty folder that
# it gets as its first argument. Scripts may run side by side, or be interrupted.
cached() {
    local folder=$cache/$1 maker=$2
    shift 2
    [[ ! -d $folder ]] || return 0
    mkdir -p "$cache"
    (
        flock 9
        [[ ! -d $folder ]] || exit 0
        rm -rf --one-file-system "$folder.partial"
        mkdir "$folder.partial"
        "$maker" "$folder.partial" "$@" >&2
        mv "$folder.partial" "$folder"
    ) 9>"$folder.lock"
}

# The Debian repositories of this machine's apt configuration, as "URI SUITE" lines.
debian_repositories() {
    # shellcheck disable=SC2016
    local list=(apt-get indextargets --format '$(REPO_URI) $(RELEASE)'
        'Origin: Debian' 'Identifier: Packages' 'Component: main')
    [[ -n $("${list[@]}") ]] || as_root apt-get update -qq >&2 || true
    "${list[@]}" | sort -u | grep . || die "apt knows no Debian repository"
}

# apt_sources [SUITE]: the lines of a sources.list for a Debian release, by default this machine's.
apt_sources() {
    # Another release comes from the main archive, whose suite has no suffix such as -security.
    debian_repositories | awk -v suite="${1-}" '
        { own = own "deb " $0 " main\n" }
        $2 !~ /-/ { archive = $1; if ($2 == suite) suite = "" }
        END { printf "%s", suite ? "deb " archive " " suite " main\n" : own }'
}
