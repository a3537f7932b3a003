# shellcheck shell=bash disable=SC2154
# The guests' kernels, and systems other than this machine's, unpacked into the cache. Nothing is
# installed.

# NAME -> architecture, Debian suite, and a pattern for the names of the image's packages.
declare -A kernels=(
    [5.10]='amd64 bullseye 5\.10\.0-[0-9]+-amd64'
    [6.1]='amd64 bookworm 6\.1\.0-[0-9]+-amd64'
    [6.1-rt]='amd64 bookworm 6\.1\.0-[0-9]+-rt-amd64'
    [6.12]='amd64 trixie 6\.12\.[0-9]+\+deb13-amd64'
    [6.18]='amd64 trixie-backports 6\.18\.[0-9]+\+deb13-amd64'
    [7.3]='amd64 trixie-backports 7\.3\.[0-9]+\+deb13-amd64'
    [arm64]='arm64 bookworm 6\.1\.0-[0-9]+-arm64'
)

# own_apt FOLDER ARCHITECTURE [SUITE]: sets $apt to an apt-get that downloads into FOLDER/archives,
# and $apt_cache to match. Their state is FOLDER's own: they need no root, have fresh lists, and add
# no architecture or suite to the machine. The machine's keys check the signatures.
own_apt() {
    local state=$1 architecture=$2 suite=${3-} options
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    options=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status"
        -o "Dir::Cache=$state" -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)"
        -o Debug::NoLocking=1)
    apt=(apt-get -qq "${options[@]}") apt_cache=(apt-cache "${options[@]}")
    apt_sources "$suite" >"$state/sources.list"
    "${apt[@]}" update
}

# unpack FOLDER DEB...: with /bin and /lib merged into /usr, as on an installed system.
unpack() {
    local folder=$1 name deb
    shift
    for name in bin sbin lib; do
        mkdir -p "$folder/usr/$name"
        ln -sfn "usr/$name" "$folder/$name"
    done
    for deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -xC "$folder" --keep-directory-symlink
    done
}

unpack_kernel() {
    local folder=$1 architecture=$2 suite=$3 pattern=$4 apt apt_cache release parts name
    own_apt "$folder/apt" "$architecture" "$suite"
    release=$("${apt_cache[@]}" pkgnames linux-image- | sed -En "s/^linux-image-($pattern)$/\1/p" |
        sort -V | tail -n 1)
    [[ -n $release ]] || die "Debian's suite $suite has no kernel that matches $pattern"
    say "fetching Linux $release"
    # Newer kernels come in several packages.
    mapfile -t parts < <("${apt_cache[@]}" pkgnames linux- |
        grep -Fx "$(printf "linux-%s-$release\n" image base binary modules)")
    (cd "$folder/apt/archives" && "${apt[@]}" download "${parts[@]}")
    # A backports suite has no busybox of its own.
    own_apt "$folder/apt" "$architecture" "${suite%-backports}"
    (cd "$folder/apt/archives" && "${apt[@]}" download busybox-static)
    unpack "$folder" "$folder"/apt/archives/*.deb
    rm -r "$folder/apt"
    mkdir -p "$folder/boot"
    for name in vmlinuz config; do # They keep these beside the modules.
        [[ -e $folder/boot/$name-$release ]] ||
            ln -s "../usr/lib/modules/$release/$name" "$folder/boot/$name-$release"
    done
    depmod --basedir "$folder" "$release"
}

# fetch_kernel NAME: leaves the kernel, its modules and a busybox in $cache/kernel-NAME.
fetch_kernel() {
    local words
    read -ra words <<<"${kernels[$1]}"
    cached "kernel-$1" unpack_kernel "${words[@]}"
}

# unpack_system FOLDER ARCHITECTURE SUITE PACKAGE...: the packages, with all that they depend on.
unpack_system() {
    local folder=$1 apt apt_cache
    own_apt "$folder/apt" "$2" "$3"
    "${apt[@]}" install -y --download-only --no-install-recommends "${@:4}" >/dev/null
    unpack "$folder" "$folder"/apt/archives/*.deb
    rm -r "$folder/apt"
}

# Sets $peers to Debian 13's bpftrace and libbpf-tools, and the libraries that the benchmarks read.
fetch_peers() {
    peers=$cache/tools-debian-13
    cached "${peers##*/}" unpack_system "$(dpkg --print-architecture)" trixie \
        bpftrace libbpf-tools libsqlite3-0 libssl3t64
}

unpack_arm64() {
    local folder=$1 link
    say "fetching an arm64 system"
    unpack_system "$folder" arm64 '' "${@:2}"
    # The cross linker would follow an absolute link into this machine's own libraries.
    find "$folder/usr/lib" -type l -lname '/lib/*' | while read -r link; do
        ln -sfnr "$folder$(readlink "$link")" "$link"
    done
    # The rest is what the packages' install scripts would have done.
    ln -s mawk "$folder/usr/bin/awk"
    /usr/bin/python3 -m compileall -qq -s "$folder" -p / "$folder"/usr/lib/python3*
}

# Sets $arm64 to a system that is both the cross build's sysroot and the guest's /usr. Its name
# follows the list of packages, so that a longer list makes a new one.
fetch_arm64() {
    local list name
    mapfile -t list < <(packages libraries test-libraries test-tools arm64-system)
    name=arm64-$(cksum <<<"${list[*]}" | cut -d' ' -f1)
    cached "$name" unpack_arm64 "${list[@]}"
    # shellcheck disable=SC2034
    arm64=$cache/$name
}
