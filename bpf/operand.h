// Reading operands: as numbers, into keys, and into the hash of a match.
#pragma once

#include "env.h"

KHIST_INLINE __u64 khist_convert(KHIST_FIXED struct khist_fetch* fetch, __u64 stored) {
    KHIST_REBASE(fetch);
    switch (fetch->type) {
    case KHIST_U8:
        return (__u8)stored;
    case KHIST_S8:
        return (__u64)(__s8)stored; // NOLINT(bugprone-signed-char-misuse)
    case KHIST_U16:
        return (__u16)stored;
    case KHIST_S16:
        return (__u64)(__s16)stored;
    case KHIST_U32:
        return (__u32)stored;
    case KHIST_S32:
        return (__u64)(__s32)stored;
    default:
        return stored;
    }
}

KHIST_INLINE __u64 khist_number(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch) {
    return khist_convert(fetch, khist_read(env, fetch, 0));
}

// Not 0 if the word has a zero byte; the lowest bit set lies in the first such byte.
KHIST_INLINE __u64 khist_terminator(__u64 word) {
    return (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
}

// Clears the stale bytes that may follow a terminator.
KHIST_INLINE __u64 khist_cut_text(__u64 word) {
    const __u64 terminator = khist_terminator(word);
    return word & (terminator ^ (terminator - 1));
}

KHIST_INLINE __u64 khist_mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

// One word of a part, which is ready to be compared.
KHIST_INLINE __u64 khist_part_word(struct khist_env* env, KHIST_FIXED struct khist_part* part,
                                   __u64 index) {
    KHIST_REBASE(part);
    const __u64 word = khist_read(env, &part->fetch, index * 8);
    if (part->kind == KHIST_PART_TEXT)
        return khist_cut_text(word);
    return part->kind == KHIST_PART_NUMBER ? khist_convert(&part->fetch, word) : word;
}

// The zero comes from a map. If the verifier knew it, it would walk the rest of the program once
// for each length of text ("BPF program is too large").
KHIST_INLINE void khist_clear_key(KHIST_FIXED struct khist_probe* probe,
                                  const struct khist_lane* lane, __u64* key) {
    KHIST_LOOP (i, probe->sizes.key_words, KHIST_MAX_KEY_WORDS)
        key[i] = lane->zero;
}

KHIST_INLINE void khist_copy_key(KHIST_FIXED struct khist_probe* probe, __u64* to,
                                 const __u64* from) {
    KHIST_LOOP (i, probe->sizes.key_words, KHIST_MAX_KEY_WORDS)
        to[i] = from[i];
}

// Writes this probe's parts into a key whose words for them are zero.
KHIST_INLINE void khist_read_key(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                 __u64* key, bool keep_task) {
    KHIST_LOOP (i, probe->key_parts, KHIST_MAX_KEY_PARTS) {
        KHIST_FIXED struct khist_part* part = &probe->keys[i];
        if (keep_task && part->task)
            continue;
        __u64* words = key + part->first_word;
        const __u64 blame = part->task ? khist_blame(env, (enum khist_task)part->task) : 0;
        if (blame) {
            words[0] = blame;
        } else if (part->kind == KHIST_PART_STACK) {
            words[0] = khist_read_stack(env, &part->fetch);
        } else {
            KHIST_LOOP (j, part->words, KHIST_MAX_KEY_WORDS) {
                words[j] = khist_part_word(env, part, j);
                if (part->kind == KHIST_PART_TEXT && !(words[j] >> 56))
                    break;
            }
        }
    }
}

// Never 0. Two matches are taken to be the same when their tags are.
KHIST_INLINE __u64 khist_match_tag(struct khist_env* env, KHIST_FIXED struct khist_probe* probe) {
    __u64 hash = probe->sizes.seed;
    KHIST_LOOP (i, probe->match_parts, KHIST_MAX_MATCH_PARTS) {
        KHIST_FIXED struct khist_part* part = &probe->match[i];
        KHIST_LOOP (j, part->words, KHIST_MAX_KEY_WORDS) {
            const __u64 word = khist_part_word(env, part, j);
            // After one round, some differences between words would not depend on the seed.
            hash = khist_mix(khist_mix(hash, word), 0);
            if (part->kind == KHIST_PART_TEXT && !(word >> 56))
                break;
        }
    }
    return hash | 1ULL << 63;
}
