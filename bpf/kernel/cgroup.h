// Cgroups, by their paths. A service that restarts gets a new cgroup of the same name, and a short
// job's may be gone before user space could look it up.
#pragma once

#include "meanings.h"
#include "task.h"

KHIST_INLINE __u64 khist_cgroup_node(__u64 cgroup) {
    return khist_copy(cgroup + khist_kernel()->cgroups.node_offset, 8);
}

KHIST_INLINE __u64 khist_parent_cgroup(__u64 cgroup) {
    KHIST_FIXED struct khist_cgroups* layout = &khist_kernel()->cgroups;
    return khist_copy(khist_copy(cgroup + layout->parent_offset, 8) + layout->css_cgroup_offset, 8);
}

// The address of the last name in its path.
KHIST_INLINE __u64 khist_cgroup_name(__u64 cgroup) {
    return khist_copy(khist_cgroup_node(cgroup) + khist_kernel()->cgroups.name_offset, 8);
}

// How many levels it lies below the cgroup that paths begin at, or below the root if it is not
// below that one. In that case KHIST_ELSEWHERE is added.
enum { KHIST_ELSEWHERE = 1 << 16 };

KHIST_GLOBAL __u64 khist_cgroup_depth(__u64 cgroup, __u64 top_id) {
    KHIST_LOOP (i, KHIST_MAX_CGROUP_DEPTH, KHIST_MAX_CGROUP_DEPTH) {
        if (khist_copy(khist_cgroup_node(cgroup) + khist_kernel()->cgroups.id_offset, 8) == top_id)
            return i;
        cgroup = khist_parent_cgroup(cgroup);
        if (!cgroup)
            return i + KHIST_ELSEWHERE;
    }
    return KHIST_MAX_CGROUP_DEPTH + KHIST_ELSEWHERE;
}

KHIST_GLOBAL __u64 khist_absorb_name(__u64 hash, __u64 name) {
    KHIST_LOOP (i, KHIST_CGROUP_NAME_BYTES / 8, KHIST_CGROUP_NAME_BYTES / 8) {
        bool failed;
        const __u64 word = khist_load(KHIST_IN_KERNEL_STRING, name + i * 8, 8, &failed);
        hash = khist_absorb(hash, word);
        if (!(word >> 56))
            break;
    }
    return hash;
}

// The hash of the first `names` names of its path, from the last to the first. 0 unless the path
// has from `fewest` to `most` names.
KHIST_GLOBAL __u64 khist_hash_cgroup(__u64 cgroup, __u64 top_id, __u64 names, __u64 fewest,
                                     __u64 most) {
    const __u64 depth = khist_cgroup_depth(cgroup, top_id);
    if (depth < fewest || depth > most)
        return 0;
    __u64 hash = KHIST_CGROUP_SEED;
    KHIST_LOOP (i, depth, KHIST_MAX_CGROUP_DEPTH) {
        if (depth - i <= names)
            hash = khist_absorb_name(hash, khist_cgroup_name(cgroup));
        cgroup = khist_parent_cgroup(cgroup);
    }
    return hash;
}

// `cgroup` is a pointer that the verifier knows, here and below.
KHIST_INLINE __u64 khist_cgroup_id(__u64 cgroup) {
    KHIST_FIXED struct khist_cgroups* layout = &khist_kernel()->cgroups;
    return KHIST_MEMBER(__u64, KHIST_MEMBER(__u64, cgroup, layout->node_offset), layout->id_offset);
}

KHIST_INLINE __u64 khist_in_cgroup(__u64 cgroup) {
    const __u64 id = khist_cgroup_id(cgroup);
    __u64* known = khist_lookup(&khist_cgroups, (__u32)id % KHIST_KNOWN_CGROUPS);
    __u64 answer = known ? *known : 0;
    if (known && answer >> 1 != id) {
        KHIST_RARELY();
        KHIST_AS_NUMBER(cgroup);
        KHIST_FIXED struct khist_cgroups* layout = &khist_kernel()->cgroups;
        const __u64 hash = khist_hash_cgroup(cgroup, layout->scope_top_id, layout->scope_depth,
                                             layout->scope_depth, KHIST_MAX_CGROUP_DEPTH);
        *known = answer = id << 1 | (hash == layout->scope_hash);
    }
    return answer & 1;
}

KHIST_GLOBAL int khist_publish_cgroup(__u64 cgroup, __u64 hash) {
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    const __u64 most = KHIST_MAX_TEXT_BYTES / KHIST_CGROUP_NAME_BYTES;
    const __u64 depth =
        khist_cgroup_depth(cgroup, khist_kernel()->cgroups.key_top_id) % KHIST_ELSEWHERE;
    KHIST_LOOP (i, depth, most) {
        bpf_probe_read_kernel_str(scratch->words + i * (KHIST_CGROUP_NAME_BYTES / 8),
                                  KHIST_CGROUP_NAME_BYTES, (const void*)khist_cgroup_name(cgroup));
        cgroup = khist_parent_cgroup(cgroup);
    }
    scratch->notice.kind = KHIST_NOTICE_CGROUP;
    scratch->notice.task = depth;
    scratch->notice.value = hash;
    khist_publish(KHIST_NULL, scratch, (depth < most ? depth : most) * KHIST_CGROUP_NAME_BYTES);
    khist_release(&scratch->busy);
    return 0;
}

// A hash that user space is sent the path for.
KHIST_INLINE __u64 khist_cgroup_key(__u64 cgroup) {
    const __u64 hash =
        khist_mix(khist_config()->probe.sizes.seed, khist_cgroup_id(cgroup)) >> 1 | 1;
    const __u64* seen = khist_seen_entry(hash);
    if (seen && *seen != hash) {
        KHIST_RARELY();
        KHIST_AS_NUMBER(cgroup);
        if (!khist_is_seen(hash))
            khist_publish_cgroup(cgroup, hash);
    }
    return hash;
}
