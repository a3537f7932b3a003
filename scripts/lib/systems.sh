# shellcheck shell=bash disable=SC2154
# Minimal Debian systems made by debootstrap, to run things in as on a new machine.

declare -A codenames=([12]=bookworm [13]=trixie)

bootstrap() {
    local mirror
    read -r _ mirror _ < <(apt_sources sid)
    as_root debootstrap --variant=minbase "$2" "$1" "$mirror" >/dev/null
}

# new_system FOLDER RELEASE: fills the folder, which need not exist.
new_system() {
    cached "debian-$2" bootstrap "${codenames[$2]}"
    as_root cp -aT "$cache/debian-$2" "$1"
    as_root cp /etc/hosts /etc/resolv.conf "$1/etc"
    apt_sources "${codenames[$2]}" | as_root tee "$1/etc/apt/sources.list" >/dev/null
    # Packages must not start their services on this machine.
    as_root ln -s /bin/false "$1/usr/sbin/policy-rc.d"
}

# inside FOLDER: runs the script on standard input as root in that system. The mounts are private and
# end with it.
inside() {
    # shellcheck disable=SC2016
    as_root unshare --mount sh -ec '
        mount --bind "$0" "$0" && cd "$0"
        mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
        pivot_root . mnt && umount -l /mnt
        exec env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
            KHIST_WERROR="$2" bash -euxc "$1"
    ' "$1" "$(cat)" "${KHIST_WERROR-}" </dev/null
}
