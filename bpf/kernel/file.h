// Files as keys. Each event hashes the names on the way to its task's root, which the kernel has
// hashes of already. The names themselves are copied only for a hash that is new.
#pragma once

#include "meanings.h"
#include "task.h"

enum { KHIST_MAX_PATH_DEPTH = 96, KHIST_NAME_BYTES = 256, KHIST_INET = 2, KHIST_INET6 = 10 };
enum { KHIST_FILE_TYPE = 0170000, KHIST_SOCKET_FILE = 0140000 };

// The kernel's struct path.
struct khist_path {
    __u64 mount, dentry;
};

KHIST_INLINE void khist_read_path(struct khist_path* path, __u64 address) {
    bpf_probe_read_kernel(path, sizeof *path, (const void*)address);
}

KHIST_INLINE __u64 khist_root_member(__u64 offset) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    return KHIST_MEMBER(__u64, KHIST_MEMBER(__u64, khist_task(), layout->task_fs),
                        layout->fs_root + offset);
}

enum khist_move { KHIST_TO_PARENT, KHIST_TO_MOUNT_POINT, KHIST_ARRIVED, KHIST_STRANDED };

// Moves one step up. With KHIST_TO_PARENT, the place that it has left has a name in the path.
KHIST_INLINE enum khist_move khist_move_up(struct khist_path* at) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    __u64 root = khist_root_member(sizeof(__u64));
    KHIST_AS_NUMBER(root);
    if (at->dentry == root) {
        root = khist_root_member(0);
        KHIST_AS_NUMBER(root);
        if (at->mount == root)
            return KHIST_ARRIVED;
    }
    if (at->dentry != khist_copy(at->mount + layout->mount_root, 8)) {
        const __u64 left = at->dentry;
        at->dentry = khist_copy(left + layout->dentry_parent, 8);
        return at->dentry == left ? KHIST_STRANDED : KHIST_TO_PARENT;
    }
    const __u64 left = at->mount;
    at->dentry = khist_copy(left - layout->mount_vfsmount + layout->mount_point, 8);
    at->mount = khist_copy(left - layout->mount_vfsmount + layout->mount_parent, 8) +
                layout->mount_vfsmount;
    return at->mount == left ? KHIST_ARRIVED : KHIST_TO_MOUNT_POINT;
}

KHIST_GLOBAL __u64 khist_hash_path(__u64 file) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    struct khist_path at;
    khist_read_path(&at, file + layout->file_path);
    __u64 hash = khist_config()->probe.sizes.seed;
    KHIST_LOOP (i, KHIST_MAX_PATH_DEPTH, KHIST_MAX_PATH_DEPTH) {
        hash = khist_mix(hash ^ at.dentry, khist_copy(at.dentry + layout->dentry_name_hash, 8));
        if (khist_move_up(&at) >= KHIST_ARRIVED)
            break;
    }
    return khist_mix(hash, at.mount) >> 1 | 1;
}

// Adds a name to those in the scratch, whose length so far is in the notice's `cpu`.
KHIST_INLINE void khist_add_name(struct khist_scratch* scratch, __u64 name) {
    __u64 used = scratch->notice.cpu;
    KHIST_OPAQUE(used);
    if (used > KHIST_MAX_TEXT_BYTES - KHIST_NAME_BYTES)
        scratch->notice.task = KHIST_CUT_SHORT;
    else
        scratch->notice.cpu += (__u32)bpf_probe_read_kernel_str(
            (char*)scratch->words + used, KHIST_NAME_BYTES, (const void*)name);
}

// One step of copying the path at the scratch's `place`. Returns whether there are more.
KHIST_GLOBAL int khist_copy_step(struct khist_scratch* scratch) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    if (!scratch)
        return 0;
    const __u64 left = scratch->place[1];
    const enum khist_move move = khist_move_up((struct khist_path*)scratch->place);
    if (move == KHIST_TO_PARENT || move == KHIST_STRANDED)
        khist_add_name(scratch, khist_copy(left + layout->dentry_name, 8));
    if (move == KHIST_STRANDED) {
        scratch->notice.task = KHIST_IN_NO_FOLDER;
        khist_add_name(
            scratch,
            khist_copy(khist_copy(khist_copy(left + layout->dentry_sb, 8) + layout->sb_type, 8),
                       8));
    }
    return move < KHIST_ARRIVED;
}

KHIST_GLOBAL int khist_publish_file(__u64 file, __u64 hash) {
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    scratch->notice.kind = KHIST_NOTICE_FILE;
    scratch->notice.cpu = 0;
    scratch->notice.task = KHIST_AT_ROOT;
    scratch->notice.value = hash;
    khist_read_path((struct khist_path*)scratch->place, file + khist_kernel()->files.file_path);
    KHIST_LOOP (i, KHIST_MAX_PATH_DEPTH, KHIST_MAX_PATH_DEPTH) {
        if (!khist_copy_step(scratch))
            break;
        if (i == KHIST_MAX_PATH_DEPTH - 1)
            scratch->notice.task = KHIST_CUT_SHORT;
    }
    khist_publish(KHIST_NULL, scratch, scratch->notice.cpu);
    khist_release(&scratch->busy);
    return 0;
}

KHIST_GLOBAL __u64 khist_socket_key(__u64 file) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    const __u64 sk = khist_copy(khist_copy(file + layout->file_socket, 8) + layout->socket_sk, 8);
    struct khist_peer* peer = (struct khist_peer*)scratch->words;
    peer->family = khist_copy(sk + layout->sk_family, 2);
    peer->protocol = khist_copy(sk + layout->sk_protocol, 2);
    peer->port = peer->address[0] = peer->address[1] = 0;
    if (peer->family == KHIST_INET || peer->family == KHIST_INET6)
        peer->port = khist_copy(sk + layout->sk_port, 2);
    if (peer->family == KHIST_INET)
        peer->address[0] = khist_copy(sk + layout->sk_address, 4);
    if (peer->family == KHIST_INET6)
        bpf_probe_read_kernel(peer->address, sizeof peer->address,
                              (const void*)(sk + layout->sk_address6));
    const __u64 hash =
        khist_hash_words(scratch, sizeof *peer / 8, ~khist_config()->probe.sizes.seed) >> 1 | 1;
    scratch->notice.kind = KHIST_NOTICE_SOCKET;
    scratch->notice.value = hash;
    khist_publish(KHIST_NULL, scratch, sizeof *peer);
    khist_release(&scratch->busy);
    return hash;
}

// A hash that user space is sent the meaning of, or 0 if there is no file.
KHIST_INLINE __u64 khist_file_key(__u64 file) {
    KHIST_FIXED struct khist_files* layout = &khist_kernel()->files;
    if (!file)
        return 0;
    if ((khist_copy(khist_copy(file + layout->file_inode, 8) + layout->inode_mode, 2) &
         KHIST_FILE_TYPE) == KHIST_SOCKET_FILE)
        return khist_socket_key(file);
    const __u64 hash = khist_hash_path(file);
    if (!khist_is_seen(hash))
        khist_publish_file(file, hash);
    return hash;
}
