#include "collect/step/encode.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "collect/step/glob.hpp"
#include "plan/operand.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// Flattens conditions into tests, last test first, so that every target is known when it is used.
class TestWriter {
public:
    explicit TestWriter(OpWriter& ops) : ops_(ops), out_(ops.probe()) {}

    /// Returns the test at which the condition begins, or a verdict.
    __u16 write(const Condition& condition, __u16 if_true, __u16 if_false) {
        const auto& children = condition.children;
        switch (condition.kind) {
        case Condition::Kind::all:
            for (size_t index = children.size(); index-- > 0;)
                if_true = write(children[index], if_true, if_false);
            return if_true;
        case Condition::Kind::any:
            for (size_t index = children.size(); index-- > 0;)
                if_false = write(children[index], if_true, if_false);
            return if_false;
        case Condition::Kind::negation:
            return write(children.front(), /*if_true=*/+if_false, /*if_false=*/+if_true);
        case Condition::Kind::range:
            return add(condition.operand,
                       {.mask = ~0ULL,
                        .low = static_cast<__u64>(condition.low),
                        .span = static_cast<__u64>(condition.high - condition.low),
                        .if_true = if_true,
                        .if_false = if_false});
        case Condition::Kind::bits:
            return add(condition.operand,
                       {.mask = condition.mask, .if_true = if_false, .if_false = if_true});
        case Condition::Kind::equals:
            return write_prefix(condition.operand, condition.text + '\0', if_true, if_false);
        case Condition::Kind::glob:
            break;
        }
        return write_glob(condition, if_true, if_false);
    }

    /// Tests that make a start's carried words, and go on at `next`.
    __u16 write(const std::vector<Carried>& carried, __u16 next) {
        for (size_t index = carried.size(); index-- > 0;) {
            const khist_test carry{.low = out_.sizes.key_words + out_.timed + index,
                                   .kind = KHIST_TEST_CARRY,
                                   .if_true = next};
            if (const auto& operand = carried[index].operand) {
                next = add(*operand, carry);
            } else {
                const __u16 if_false = add(constant_operand(0), carry);
                next = write(carried[index].condition, add(constant_operand(1), carry), if_false);
            }
        }
        return next;
    }

private:
    __u16 add(const Operand& operand, khist_test test) {
        if (next_ == 0)
            reject(fmt::format("the filter and the scope need more than {} tests, counting one for "
                               "each 8 bytes of a string",
                               +KHIST_MAX_TESTS),
                   "use ranges and globs to shorten them");
        test.fetch = ops_.write(operand);
        out_.tests[--next_] = test;
        return next_;
    }

    __u16 write_prefix(const Operand& operand, std::string_view prefix, __u16 if_true,
                       __u16 if_false) {
        for (size_t word = (prefix.size() + 7) / 8; word-- > 0;) {
            const std::string_view bytes = prefix.substr(word * 8, 8);
            khist_test test{.mask = ~0ULL >> (64 - bytes.size() * 8),
                            .kind = KHIST_TEST_WORD,
                            .text_at = static_cast<__u16>(word * 8),
                            .if_true = if_true,
                            .if_false = if_false};
            std::memcpy(&test.low, bytes.data(), bytes.size());
            if_true = add(operand, test);
        }
        return if_true;
    }

    __u16 write_glob(const Condition& condition, __u16 if_true, __u16 if_false) {
        const std::string& pattern = condition.text;
        const size_t special = pattern.find_first_of("*?[\\");
        if (special == std::string::npos)
            return write_prefix(condition.operand, pattern + '\0', if_true, if_false);
        if (special + 1 == pattern.size() && pattern.back() == '*')
            return write_prefix(condition.operand, pattern.substr(0, special), if_true, if_false);
        if (globs_ == KHIST_MAX_GLOBS)
            reject(fmt::format("the filter has more than {} globs", +KHIST_MAX_GLOBS),
                   "compare with == or with a plain \"prefix*\", which have no such limit");
        out_.globs[globs_] = compile_glob(pattern);
        return add(
            condition.operand,
            {.low = globs_++, .kind = KHIST_TEST_GLOB, .if_true = if_true, .if_false = if_false});
    }

    OpWriter& ops_;
    khist_probe& out_;
    __u16 next_ = KHIST_MAX_TESTS;
    __u64 globs_ = 0;
};

void encode_tests(const Probe& probe, OpWriter& ops) {
    TestWriter writer(ops);
    ops.probe().first_pair_test = writer.write(
        probe.pair_filter, writer.write(probe.duration_filter, KHIST_ACCEPTED, KHIST_REJECTED),
        KHIST_FILTERED);
    __u16 first = KHIST_ACCEPTED;
    // What is out of scope may still count, if its start or its owner was in it.
    const bool filter_first = probe.role == Probe::Role::end || probe.has_owner;
    if (filter_first)
        first = writer.write(probe.scope, first, KHIST_OUT_OF_SCOPE);
    first = writer.write(probe.filter, writer.write(probe.carried, first), KHIST_FILTERED);
    if (!filter_first)
        first = writer.write(probe.scope, first, KHIST_OUT_OF_SCOPE);
    ops.probe().first_test = writer.write(probe.gate, first, KHIST_UNRELATED);
}

khist_part encode_part(const KeyPart& part, OpWriter& ops) {
    const Operand& operand = part.operand;
    const khist_task task = operand.of_current ? KHIST_RUNNING : KHIST_SUBJECT;
    // The process of a block is no name, and must be the kernel's own number.
    const bool is_name = names_task(operand) && !operand.untranslated;
    return {.fetch = is_stack(operand) ? khist_fetch{} : ops.write(operand),
            .first_word = static_cast<__u16>(part.first_word),
            .words = static_cast<__u16>(part.words),
            .kind = static_cast<__u8>(part.kind),
            .may_fail = static_cast<__u8>(part.may_fail),
            .task = static_cast<__u16>(is_name ? task : KHIST_NO_TASK)};
}

khist_part encode_match(const Operand& operand, OpWriter& ops) {
    const khist_part_kind kind = operand.is_integer()                      ? KHIST_PART_NUMBER
                                 : operand.field.kind == Field::Kind::text ? KHIST_PART_LONG_TEXT
                                                                           : KHIST_PART_LONG_BYTES;
    return {.fetch = ops.write(operand), .kind = static_cast<__u8>(kind)};
}

void encode_notes(const Plan& plan, const Probe& probe, khist_probe& out) {
    if (probe.role != Probe::Role::end && probe.role != Probe::Role::cancel)
        return;
    for (const Probe& note : plan.probes) {
        if (note.role != Probe::Role::note)
            continue;
        out.has_notes = 1;
        for (const KeyPart& part : note.keys) {
            out.noted_firsts |= 1U << part.first_word;
            out.noted_words |= (1U << part.end()) - (1U << part.first_word);
        }
    }
    out.needs_note = static_cast<__u8>(probe.needs_note);
    if (probe.note_condition)
        out.note_word =
            static_cast<__u8>(out.sizes.key_words + out.timed + *probe.note_condition + 1);
}

/// The tables that take a sample from its fine bucket to its row.
void encode_rows(const Plan& plan, khist_probe& out) {
    const Scale& scale = plan.subject.scale;
    const IntType type{8, plan.is_signed};
    std::fill(std::begin(out.row_tops), std::end(out.row_tops), ~0ULL);
    for (size_t row = 0; row < scale.edges.size(); ++row) {
        const Value top = std::clamp(scale.edges[row] - 1, type.min(), type.max());
        out.row_tops[row] = khist_ordered(static_cast<__u64>(top), plan.is_signed);
    }
    size_t most_edges = 0;
    for (uint32_t fine = fine_index(type.min()); fine <= fine_index(type.max()); ++fine) {
        const size_t row = scale.row_of(fine_low(fine));
        out.first_row[fine] = static_cast<__u16>(row);
        most_edges = std::max(most_edges, scale.row_of(fine_high(fine)) - row);
    }
    out.row_steps = static_cast<__u8>(std::bit_width(most_edges));
}

} // namespace

void encode_probe(const Plan& plan, const Probe& probe, const khist_sizes& sizes, OpWriter& ops) {
    khist_probe& out = ops.probe();
    static_assert(static_cast<int>(Probe::Role::free) == KHIST_FREE);
    static_assert(static_cast<int>(Probe::Repeat::keep_neither) == KHIST_KEEP_NEITHER);
    out.role = static_cast<__u8>(probe.role);
    out.repeat = static_cast<__u8>(probe.repeat);
    out.repeat_is_loss = static_cast<__u8>(probe.repeat_is_loss);
    out.sole_end = static_cast<__u8>(probe.sole_end);
    out.end_sees_scope = static_cast<__u8>(probe.end_sees_scope);
    out.timed = static_cast<__u8>(plan.is_timed());
    out.else_cancels = static_cast<__u8>(probe.else_cancels);
    out.expects_lone_ends = static_cast<__u8>(probe.expects_lone_ends);
    out.is_signed = static_cast<__u8>(plan.is_signed);
    out.has_owner = static_cast<__u8>(probe.has_owner);
    out.ignores_lone_ends =
        static_cast<__u8>(probe.ignores_lone_ends || plan.held == Plan::Held::blocks);
    out.only_forgets = static_cast<__u8>(plan.held == Plan::Held::starts);
    out.sizes = sizes;
    encode_tests(probe, ops);
    if (plan.break_at) {
        out.breaks = 1;
        out.break_at = khist_ordered(static_cast<__u64>(*plan.break_at), plan.is_signed);
    }
    if (probe.value)
        out.value = ops.write(*probe.value);
    if (probe.frame)
        out.frame = ops.write(*probe.frame);
    if (probe.func)
        out.func = ops.write(*probe.func);
    for (const KeyPart& part : probe.keys)
        if (part.region != KeyPart::Region::late)
            out.keys[out.key_parts++] = encode_part(part, ops);
    for (const KeyPart& part : probe.keys)
        if (part.region == KeyPart::Region::late)
            out.keys[out.key_parts + out.late_parts++] = encode_part(part, ops);
    encode_notes(plan, probe, out);
    for (const Operand& operand : probe.match)
        out.match[out.match_parts++] = encode_match(operand, ops);
    if (sizes.rows != 0 || sizes.key_words != 0)
        encode_rows(plan, out);
}

} // namespace khist
