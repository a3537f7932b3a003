# shellcheck shell=bash disable=SC2154
# The guests' kernels, and the arm64 system, unpacked into the cache. Nothing is installed.

# NAME -> architecture, and the meta-package that depends on the current image.
declare -A kernels=(
    [6.1]="amd64 linux-image-amd64"
    [6.12]="amd64 linux-image-6.12-amd64"
    [6.1-rt]="amd64 linux-image-rt-amd64"
    [arm64]="arm64 linux-image-arm64"
)

# download FOLDER ARCHITECTURE with|without PACKAGE...: fetches packages, with or without their
# dependencies, into FOLDER/archives. The apt state is FOLDER's own: it needs no root, has fresh
# lists, and adds no architecture to the machine.
download() {
    local state=$1 architecture=$2 dependencies=$3
    shift 3
    mkdir -p "$state"/{lists,archives}/partial
    local apt=(-q -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status"
        -o "Dir::Cache=$state" -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)"
        -o Debug::NoLocking=1)
    if [[ ! -f $state/status ]]; then
        touch "$state/status"
        debian_repositories | sed 's/.*/deb & main/' >"$state/sources.list"
        apt-get "${apt[@]}" -q update
    fi
    if [[ $dependencies == with ]]; then
        apt-get "${apt[@]}" -q install -y --download-only --no-install-recommends "$@" >/dev/null
    else
        (cd "$state/archives" && apt-get "${apt[@]}" -q download "$@")
    fi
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
    local folder=$1 architecture=$2 meta=$3 image
    say "fetching the kernel of $meta"
    download "$folder/apt" "$architecture" without "$meta" busybox-static
    image=$(dpkg-deb --field "$folder/apt/archives/$meta"_*.deb Depends)
    download "$folder/apt" "$architecture" without "${image%%[ ,]*}"
    unpack "$folder" "$folder"/apt/archives/*.deb
    rm -r "$folder/apt"
    depmod --basedir "$folder" "$(ls "$folder/lib/modules")"
}

# fetch_kernel NAME: leaves the kernel, its modules and a busybox in $cache/kernel-NAME.
fetch_kernel() {
    # shellcheck disable=SC2086
    cached "kernel-$1" unpack_kernel ${kernels[$1]}
}

unpack_arm64() {
    local folder=$1 link
    shift
    say "fetching an arm64 system"
    download "$folder/apt" arm64 with "$@"
    unpack "$folder" "$folder"/apt/archives/*.deb
    rm -r "$folder/apt"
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
