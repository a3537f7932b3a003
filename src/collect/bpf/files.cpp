#include "collect/bpf/files.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "collect/step/key_names.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::string socket_name(std::string_view bytes) {
    khist_peer peer{};
    std::memcpy(&peer, bytes.data(), std::min(bytes.size(), sizeof peer));
    if (peer.family != AF_INET && peer.family != AF_INET6)
        return peer.family == AF_UNIX      ? "unix"
               : peer.family == AF_NETLINK ? "netlink"
               : peer.family == AF_PACKET  ? "packet"
                                           : fmt::format("socket of family {}", peer.family);
    std::string protocol = peer.protocol == IPPROTO_TCP ? "tcp"
                           : peer.protocol == IPPROTO_UDP
                               ? "udp"
                               : fmt::format("ip protocol {}", peer.protocol);
    if (peer.port == 0)
        return protocol;
    const std::string host = ip_name({reinterpret_cast<const char*>(peer.address),
                                      peer.family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr)});
    return fmt::format("{} {}:{}", protocol,
                       host.find(':') == std::string::npos ? host : '[' + host + ']',
                       ntohs(static_cast<uint16_t>(peer.port)));
}

} // namespace

void describe_files(RunningKernel& kernel, khist_files& out) {
    const bool has_ipv6 = kernel.types()
                              .find("struct sock_common")
                              .value_or(CType{})
                              .member("skc_v6_daddr")
                              .has_value();
    out = {.file_path = kernel.offset("file", "f_path"),
           .file_inode = kernel.offset("file", "f_inode"),
           .file_socket = kernel.offset("file", "private_data"),
           .inode_mode = kernel.offset("inode", "i_mode"),
           .task_fs = kernel.offset("task_struct", "fs"),
           .fs_root = kernel.offset("fs_struct", "root"),
           .dentry_parent = kernel.offset("dentry", "d_parent"),
           .dentry_name = kernel.offset("dentry", "d_name.name"),
           .dentry_name_hash = kernel.offset("dentry", "d_name.hash_len"),
           .dentry_sb = kernel.offset("dentry", "d_sb"),
           .sb_type = kernel.offset("super_block", "s_type"),
           .mount_root = kernel.offset("vfsmount", "mnt_root"),
           .mount_parent = kernel.offset("mount", "mnt_parent"),
           .mount_point = kernel.offset("mount", "mnt_mountpoint"),
           .mount_vfsmount = kernel.offset("mount", "mnt"),
           .socket_sk = kernel.offset("socket", "sk"),
           .sk_family = kernel.offset("sock", "__sk_common.skc_family"),
           .sk_protocol = kernel.offset("sock", "sk_protocol"),
           .sk_port = kernel.offset("sock", "__sk_common.skc_dport"),
           .sk_address = kernel.offset("sock", "__sk_common.skc_daddr"),
           .sk_address6 = has_ipv6 ? kernel.offset("sock", "__sk_common.skc_v6_daddr") : 0};
}

std::string file_name(const khist_notice& notice, std::string_view bytes) {
    if (notice.kind == KHIST_NOTICE_SOCKET)
        return socket_name(bytes);
    std::vector<std::string> names = split(bytes, {"\0", 1});
    std::reverse(names.begin(), names.end());
    if (notice.task != KHIST_IN_NO_FOLDER || names.empty())
        return (notice.task == KHIST_CUT_SHORT ? ".../" : "/") + join(names, "/");
    return names.front() == "pipefs" ? "pipe" : join(names, ":");
}

} // namespace khist
