// Reading operands into keys, and into the hash of a match.
#pragma once

#include "text.h"

// The zero comes from a map. If the verifier knew it, it would walk the rest of the program once
// for each length of text ("BPF program is too large").
KHIST_INLINE void khist_clear_words(const struct khist_lane* lane, __u64* words, __u64 count) {
    KHIST_LOOP (i, count, KHIST_MAX_KEY_WORDS)
        words[i] = lane->zero;
}

KHIST_INLINE void khist_copy_words(__u64* to, const __u64* from, __u64 count) {
    KHIST_LOOP (i, count, KHIST_MAX_KEY_WORDS)
        to[i] = from[i];
}

// Writes a part into words that are zero.
KHIST_INLINE void khist_read_part(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                  KHIST_FIXED struct khist_part* part, __u64* key) {
    KHIST_REBASE(part);
    __u64* words = key + part->first_word;
    const __u64 kind = part->kind;
    if (kind >= KHIST_PART_KERNEL_STACK) {
        KHIST_LOOP (i, part->words, 2)
            words[i] = khist_read_stack(env, kind == KHIST_PART_USER_STACK && i == 0);
        return;
    }
    struct khist_result result = khist_evaluate(env, probe, &part->fetch, key);
    bool is_whole = kind != KHIST_PART_LONG_TEXT && kind != KHIST_PART_LONG_BYTES;
    if (kind == KHIST_PART_NUMBER || kind == KHIST_PART_HASH) {
        words[0] = result.value;
    } else if (is_whole ||
               (kind == KHIST_PART_LONG_TEXT && part->fetch.access < KHIST_IN_KERNEL_STRING)) {
        KHIST_LOOP (i, part->words, KHIST_MAX_KEY_WORDS) {
            const __u64 word = khist_word(&part->fetch, &result, i * 8);
            words[i] = kind == KHIST_PART_BYTES ? word : khist_cut_text(word);
            if (kind != KHIST_PART_BYTES && !(words[i] >> 56)) {
                is_whole = true;
                break;
            }
        }
    }
    if (!is_whole) {
        const bool is_text = kind == KHIST_PART_LONG_TEXT;
        words[0] = KHIST_LONG_TEXT;
        words[is_text] =
            khist_digest_result(env, probe, &part->fetch, &result,
                                KHIST_PUBLISH | (is_text ? KHIST_HASH_TEXT : KHIST_HASH_BYTES));
    }
    if (part->may_fail && result.failed)
        words[part->words] = 1;
}

// Writes some of this probe's parts into a key whose words for them are zero.
KHIST_INLINE void khist_read_parts(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                   __u64 first, __u64 count, __u64* key, bool keep_task) {
    KHIST_REBASE(probe);
    KHIST_LOOP (i, count, KHIST_MAX_PARTS) {
        KHIST_FIXED struct khist_part* part = &probe->keys[first + i];
        if (keep_task && part->task)
            continue;
        const __u64 blame = part->task ? khist_blame(env, (enum khist_task)part->task) : 0;
        if (blame)
            key[part->first_word] = blame;
        else
            khist_read_part(env, probe, part, key);
    }
}

// Two matches are taken to be the same when their tags are. 0 if a part cannot be read.
KHIST_INLINE __u64 khist_match_tag(struct khist_env* env, KHIST_FIXED struct khist_probe* probe) {
    __u64 hash = probe->sizes.seed;
    KHIST_LOOP (i, probe->match_parts, KHIST_MAX_MATCH_PARTS) {
        KHIST_FIXED struct khist_part* part = &probe->match[i];
        KHIST_REBASE(part);
        struct khist_result result = khist_evaluate(env, probe, &part->fetch, KHIST_NULL);
        __u64 word = result.value;
        if (part->kind != KHIST_PART_NUMBER)
            word = khist_digest_result(env, probe, &part->fetch, &result,
                                       part->kind == KHIST_PART_LONG_TEXT ? KHIST_HASH_TEXT
                                                                          : KHIST_HASH_BYTES);
        if (result.failed)
            return 0;
        hash = khist_absorb(hash, word);
    }
    return hash | 1ULL << 63;
}
