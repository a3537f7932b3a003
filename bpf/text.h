// Reading texts and arrays: a word at a time, or all at once.
#pragma once

#include "evaluate.h"

// Not 0 if the word has a zero byte; the lowest bit set lies in the first such byte.
KHIST_INLINE __u64 khist_terminator(__u64 word) {
    return (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
}

// Clears the stale bytes that may follow a terminator.
KHIST_INLINE __u64 khist_cut_text(__u64 word) {
    const __u64 terminator = khist_terminator(word);
    return word & (terminator ^ (terminator - 1));
}

// The 8 bytes from byte `at` on, first byte lowest, with zeros past the end.
KHIST_INLINE __u64 khist_word(KHIST_FIXED struct khist_fetch* fetch, struct khist_result* bytes,
                              __u64 at) {
    if (bytes->failed || at >= bytes->length)
        return 0;
    if (fetch->access == KHIST_IN_VALUE)
        return bytes->value;
    bool failed = false;
    const __u64 word = khist_load(fetch->access, bytes->value + at, bytes->length - at, &failed);
    bytes->failed = fetch->checked && failed;
    return word;
}

// Feeds a glob's automaton the bytes of `word` up to the terminator, if there is one.
KHIST_INLINE __u64 khist_advance_glob(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                      __u64 number, __u64 state, __u64 word) {
    (void)env;
    KHIST_FIXED struct khist_glob* glob = &probe->globs[number % KHIST_MAX_GLOBS];
    KHIST_LOOP (i, 8, 8) {
        const __u64 byte = word & 0xff;
        if (!byte)
            break;
        state = (state << 1 & glob->accepts[byte]) | (state & glob->stars);
        word >>= 8;
    }
    return state;
}

// What khist_digest() is to do with the bytes: a glob's number, or one of these.
enum khist_purpose {
    KHIST_HASH_TEXT = KHIST_MAX_GLOBS,
    KHIST_HASH_BYTES,
    KHIST_PUBLISH = 16, // Added to either of those two.
};

enum { KHIST_NO_MATCH = 1, KHIST_MATCH = 2 };

enum { KHIST_SCRATCH_WORDS = KHIST_MAX_TEXT_BYTES / 8 + 1 };

// The verifier wants a global function to check its pointer.
KHIST_INLINE __u64 khist_match_words(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                     const struct khist_scratch* text, __u64 glob) {
    __u64 state = 1;
    KHIST_LOOP (i, text ? KHIST_SCRATCH_WORDS : 0, KHIST_SCRATCH_WORDS) {
        state = KHIST_VERIFIED_ONCE(khist_advance_glob, env, probe, glob, state, text->words[i]);
        if (khist_terminator(text->words[i]))
            break;
    }
    return state & probe->globs[glob % KHIST_MAX_GLOBS].final ? KHIST_MATCH : KHIST_NO_MATCH;
}

KHIST_GLOBAL __u64 khist_hash_text(const struct khist_scratch* text, __u64 hash) {
    KHIST_LOOP (i, text ? KHIST_SCRATCH_WORDS : 0, KHIST_SCRATCH_WORDS) {
        const __u64 word = khist_cut_text(text->words[i]);
        hash = khist_absorb(hash, word);
        if (!(word >> 56))
            break;
    }
    return hash;
}

KHIST_GLOBAL __u64 khist_hash_words(const struct khist_scratch* bytes, __u64 words, __u64 hash) {
    KHIST_LOOP (i, bytes ? words : 0, KHIST_SCRATCH_WORDS)
        hash = khist_absorb(hash, bytes->words[i]);
    return hash;
}

// Goes through a whole text or array. Returns a hash, KHIST_MATCH or KHIST_NO_MATCH, or 0 if the
// bytes cannot be read.
KHIST_INLINE __u64 khist_digest(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                __u64 address, __u64 size, __u64 access, __u64 purpose) {
    struct khist_scratch* scratch = khist_claim_scratch(env);
    if (!scratch)
        return 0;
    const __s64 copied = khist_load_all(scratch->words, access, address, size);
    if (copied < 0 || copied > KHIST_MAX_TEXT_BYTES) {
        khist_release(&scratch->busy);
        return 0;
    }
    const __u64 length = (__u64)copied;
    scratch->words[length / 8] &= (1ULL << length % 8 * 8) - 1;
    __u64 digest;
    if (purpose < KHIST_MAX_GLOBS)
        digest = KHIST_VERIFIED_ONCE(khist_match_words, env, probe, scratch, purpose);
    else if (purpose % KHIST_PUBLISH == KHIST_HASH_TEXT)
        digest = khist_hash_text(scratch, probe->sizes.seed) >> 1 | 1;
    else
        digest = khist_hash_words(scratch, (length + 7) / 8, probe->sizes.seed + length) >> 1 | 1;
    if (purpose & KHIST_PUBLISH) {
        scratch->notice.kind = KHIST_NOTICE_BYTES;
        scratch->notice.value = digest;
        khist_publish(env, scratch, length);
    }
    khist_release(&scratch->busy);
    return digest;
}

KHIST_INLINE __u64 khist_digest_result(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                       KHIST_FIXED struct khist_fetch* fetch,
                                       struct khist_result* bytes, __u64 purpose) {
    if (bytes->failed)
        return 0;
    __u64 address = bytes->value;
    KHIST_AS_NUMBER(address);
    const __u64 digest = KHIST_VERIFIED_ONCE(khist_digest, env, probe, address, bytes->length,
                                             fetch->access, purpose);
    bytes->failed = !digest;
    return digest;
}
