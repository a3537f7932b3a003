// Running a probe's tests: its gate, scope and filter.
#pragma once

#include "text.h"

KHIST_INLINE bool khist_glob_matches(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                     KHIST_FIXED struct khist_test* test,
                                     struct khist_result* text) {
    if (test->fetch.capacity > KHIST_SHORT_TEXT_BYTES)
        return khist_digest_result(env, probe, &test->fetch, text, test->low) == KHIST_MATCH;
    __u64 state = 1;
    KHIST_LOOP (i, KHIST_SHORT_TEXT_BYTES / 8, KHIST_SHORT_TEXT_BYTES / 8) {
        const __u64 word = khist_word(&test->fetch, text, i * 8);
        state = KHIST_VERIFIED_ONCE(khist_advance_glob, env, probe, test->low, state, word);
        if (khist_terminator(word))
            break;
    }
    return state & probe->globs[test->low % KHIST_MAX_GLOBS].final;
}

// Runs the tests from number `next` on, and returns an enum khist_verdict.
KHIST_INLINE __u64 khist_judge(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               __u64 next, __u64* key) {
    while (next < KHIST_MAX_TESTS) {
        KHIST_FIXED struct khist_test* test = &probe->tests[next];
        KHIST_REBASE(test);
        struct khist_result result = khist_evaluate(env, probe, &test->fetch, key);
        bool passed = true;
        if (test->kind == KHIST_TEST_GLOB) {
            passed = khist_glob_matches(env, probe, test, &result);
        } else if (test->kind == KHIST_TEST_CARRY) {
            key[test->low] = result.value;
        } else {
            const __u64 value = test->kind == KHIST_TEST_WORD
                                    ? khist_word(&test->fetch, &result, test->text_at)
                                    : result.value;
            passed = (value & test->mask) - test->low <= test->span;
        }
        if (result.failed)
            return KHIST_UNREADABLE;
        next = passed ? test->if_true : test->if_false;
    }
    return next;
}
