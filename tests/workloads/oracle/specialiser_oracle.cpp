// specialiser_oracle COUNT: has the kernel run that many seeded random programs, before and after
// they are specialised. Prints how many runs agreed in their result and in all their memory, and
// fails at the first that does not.
#include <bpf/bpf.h>

#include <algorithm>
#include <array>
#include <random>

#include <fmt/format.h>

#include "collect/specialise/specialise.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "tests/unit/collect_specialise/assemble.hpp"

using namespace khist;

namespace {

using Code = std::vector<bpf_insn>;
using Words = std::array<uint64_t, 16>;

// r0 to r6 hold numbers. r7 counts the rounds.
constexpr uint64_t numbers = 7, constants_register = 8, memory_register = 9;
// The two highest slots are variables, whose addresses are taken. The others are for spills.
constexpr int64_t slots = 6;

class Generator {
public:
    explicit Generator(uint64_t seed) : random_(seed) {}

    uint64_t word() { return random_() % 2 == 0 ? random_() % 3 : random_(); }

    /// Random steps in a loop of one to three rounds. At the end, the registers and the variables
    /// go to memory.
    Code program(int constants, int memory) {
        Code code{make(BPF_LD | BPF_DW, constants_register, BPF_PSEUDO_MAP_VALUE, 0, constants),
                  {},
                  make(BPF_LD | BPF_DW, memory_register, BPF_PSEUDO_MAP_VALUE, 0, memory),
                  {},
                  make(BPF_LDX | BPF_MEM | BPF_DW, numbers, constants_register)};
        for (uint64_t number = 0; number < numbers; ++number)
            code.push_back(load(number));
        for (int64_t slot = 1; slot <= slots; ++slot)
            code.push_back(
                make(BPF_STX | BPF_MEM | BPF_DW, frame_pointer, any_number(), -8 * slot));
        const size_t loop = code.size();
        for (int steps = 0; steps < 24; ++steps) {
            const Code next = step();
            if (random_() % 6 == 0)
                code.push_back(jump_over(next.size()));
            code.insert(code.end(), next.begin(), next.end());
        }
        code.push_back(make(BPF_ALU64 | BPF_SUB, numbers, 0, 0, 1));
        code.push_back(
            make(BPF_JMP | BPF_JNE, numbers, 0, static_cast<int64_t>(loop - code.size() - 1)));
        for (const int64_t kept : {1, 2, 3, 6})
            code.push_back(make(BPF_STX | BPF_MEM | BPF_DW, memory_register,
                                static_cast<uint64_t>(kept), 64 + 8 * kept));
        for (const int64_t slot : {1, 2}) {
            code.push_back(make(BPF_LDX | BPF_MEM | BPF_DW, 1, frame_pointer, -8 * slot));
            code.push_back(make(BPF_STX | BPF_MEM | BPF_DW, memory_register, 1, 88 + 8 * slot));
        }
        code.push_back(make(BPF_JMP | BPF_EXIT, 0, 0));
        return code;
    }

private:
    int64_t below(uint64_t limit) { return static_cast<int64_t>(random_() % limit); }
    uint64_t any_number() { return random_() % numbers; }
    unsigned pick(std::initializer_list<unsigned> choices) {
        return std::data(choices)[below(choices.size())];
    }
    unsigned any_size() { return pick({BPF_DW, BPF_DW, BPF_W, BPF_H, BPF_B}); }

    bpf_insn load(uint64_t into) {
        return make(BPF_LDX | BPF_MEM | any_size(), into,
                    pick({constants_register, memory_register}), below(8) * 8);
    }

    bpf_insn jump_over(size_t length) {
        const unsigned source = pick({BPF_K, BPF_X});
        return make(pick({BPF_JMP, BPF_JMP32}) | source |
                        pick({BPF_JEQ, BPF_JNE, BPF_JGT, BPF_JLE, BPF_JGE, BPF_JLT, BPF_JSGT,
                              BPF_JSLE, BPF_JSGE, BPF_JSLT, BPF_JSET}),
                    any_number(), source == BPF_X ? any_number() : 0, static_cast<int64_t>(length),
                    source == BPF_X ? 0 : below(5) - 2);
    }

    bpf_insn arithmetic() {
        const unsigned operation = pick({BPF_MOV, BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD,
                                         BPF_AND, BPF_OR, BPF_XOR, BPF_LSH, BPF_RSH, BPF_ARSH});
        const unsigned code = pick({BPF_ALU, BPF_ALU64}) | operation;
        if (random_() % 2 == 0)
            return make(code | BPF_X, any_number(), any_number());
        const bool takes_any = operation <= BPF_MUL || operation == BPF_MOV ||
                               operation == BPF_AND || operation == BPF_XOR;
        return make(code, any_number(), 0, 0, takes_any ? below(9) - 4 : 1 + below(31));
    }

    /// Writes a variable through its address, with a store or with a helper.
    Code through_address() {
        Code code{make(BPF_ALU64 | BPF_MOV | BPF_X, 1, frame_pointer),
                  make(BPF_ALU64 | BPF_ADD, 1, 0, 0, -8 - 8 * below(2))};
        const bool calls = random_() % 2 == 0;
        if (calls)
            code.insert(code.end(),
                        {make(BPF_ALU64 | BPF_MOV, 2, 0, 0, 1 + below(8)),
                         make(BPF_ALU64 | BPF_MOV | BPF_X, 3, memory_register),
                         make(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_kernel)});
        else
            code.push_back(make(BPF_STX | BPF_MEM | any_size(), 1, 6));
        for (uint64_t lost = calls ? 5 : 1; lost > 0; --lost)
            code.push_back(load(lost));
        return code;
    }

    Code step() {
        const int64_t slot = -8 - 8 * below(slots);
        switch (random_() % 16) {
        case 0:
        case 1:
            return {load(any_number())};
        case 2:
        case 3:
            return {make(BPF_LDX | BPF_MEM | any_size(), any_number(), frame_pointer, slot)};
        case 4:
        case 5:
            return {make(BPF_STX | BPF_MEM | any_size(), frame_pointer, any_number(), slot)};
        case 6:
            return {
                make(BPF_STX | BPF_MEM | any_size(), memory_register, any_number(), below(8) * 8)};
        case 7:
            return {random_() % 2 == 0
                        ? make(BPF_ST | BPF_MEM | any_size(), frame_pointer, 0, slot, below(9) - 4)
                        : make(BPF_ST | BPF_MEM | any_size(), memory_register, 0, below(8) * 8,
                               below(9) - 4)};
        case 8:
            return {make(BPF_STX | BPF_ATOMIC | pick({BPF_DW, BPF_W}), memory_register,
                         any_number(), below(8) * 8,
                         pick({BPF_ADD, BPF_OR, BPF_ADD | BPF_FETCH, BPF_XOR | BPF_FETCH, BPF_XCHG,
                               BPF_CMPXCHG}))};
        case 9:
            return through_address();
        case 10: // The jump is that of KHIST_RARELY().
            return {make(BPF_JMP | BPF_JA, 0, 0),
                    make(pick({BPF_ALU, BPF_ALU64}) | BPF_NEG, any_number(), 0),
                    make(BPF_ALU | BPF_END | BPF_TO_BE, any_number(), 0, 0, pick({16, 32, 64}))};
        default:
            return {arithmetic()};
        }
    }

    std::mt19937_64 random_;
};

Descriptor checked(int descriptor, const char* what) {
    if (descriptor < 0)
        fail_system(errno, what);
    return Descriptor(descriptor);
}

Descriptor make_map(__u32 flags) {
    const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
    return checked(bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, 4, sizeof(Words), 1, &options),
                   "cannot make a map");
}

Descriptor load_program(const Code& code, const char* what) {
    return checked(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "GPL", code.data(),
                                 code.size(), nullptr),
                   what);
}

constexpr __u32 only_entry = 0;

/// The memory afterwards, with the result in its last word.
Words run(const Descriptor& program, const Descriptor& memory, Words words) {
    bpf_test_run_opts options{.sz = sizeof options};
    if (bpf_map_update_elem(memory.get(), &only_entry, words.data(), 0) != 0 ||
        bpf_prog_test_run_opts(program.get(), &options) != 0 ||
        bpf_map_lookup_elem(memory.get(), &only_entry, words.data()) != 0)
        fail_system(errno, "cannot run a program");
    words.back() = options.retval;
    return words;
}

size_t compare(uint64_t seed, const Descriptor& memory) {
    Generator generator(seed);
    Words words{};
    const auto shuffle = [&] {
        std::generate(words.begin(), words.end(), [&] { return generator.word(); });
    };
    shuffle();
    words[0] = 1 + seed % 3;
    const Descriptor constants = make_map(BPF_F_RDONLY_PROG);
    if (bpf_map_update_elem(constants.get(), &only_entry, words.data(), 0) != 0 ||
        bpf_map_freeze(constants.get()) != 0)
        fail_system(errno, "cannot set the constants");
    const LinkedProgram before{generator.program(constants.get(), memory.get()), {{}}};
    const LinkedProgram after =
        specialise(before, {constants.get(), std::as_bytes(std::span(words))});
    for (const bpf_insn& code : after.code)
        if (code.code == (BPF_LD | BPF_DW) && code.src_reg == BPF_PSEUDO_MAP_VALUE &&
            code.imm == constants.get())
            fail("the constants are still read");
    const Descriptor original = load_program(before.code, "the kernel refuses the original");
    const Descriptor specialised =
        load_program(after.code, "the kernel refuses the specialised program");
    constexpr size_t runs = 8;
    for (size_t round = 0; round < runs; ++round)
        if (shuffle(); run(original, memory, words) != run(specialised, memory, words))
            fail("the two programs differ");
    return runs;
}

} // namespace

int main(int argc, char** argv) {
    uint64_t seed = 0;
    try {
        const Descriptor memory = make_map(0);
        size_t agreed = 0;
        for (; argc == 2 && seed < std::stoull(argv[1]); ++seed)
            agreed += compare(seed, memory);
        fmt::print("{}\n", agreed);
        return 0;
    } catch (const std::exception& error) {
        note("seed " + std::to_string(seed) + ": " + error.what());
        return 1;
    }
}
