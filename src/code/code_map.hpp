// How the functions of a file leave, and what they call.
#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "code/branches.hpp"
#include "elf/extents.hpp"
#include "elf/functions.hpp"

namespace khist {

/// A function that the dynamic linker finds in another file.
struct Import {
    std::string_view name;
    bool from_glibc = false;
};

/// What a call or a jump leads to. With neither member, it goes through a pointer.
struct Callee {
    std::optional<uint64_t> address; ///< In this file.
    std::optional<Import> import;
};

struct TailCall {
    Branch jump;
    Callee callee;
};

/// What one function does, its cold parts included.
struct Body {
    bool decoded = true;
    std::vector<TailCall> tail_calls;
    std::vector<uint64_t> computed_jumps; ///< The addresses of those that may lead anywhere in it.
    bool calls_unknown = false;           ///< Through a pointer.
    std::vector<uint64_t> returns;        ///< The addresses of its return instructions.
    std::vector<uint64_t> callees;        ///< In this file.
    std::vector<Import> imports;
};

class CodeMap {
public:
    CodeMap(const ElfFile& file, const FunctionTable& functions);

    const Body& body(uint64_t address);
    [[nodiscard]] std::optional<Extent> extent_holding(uint64_t address) const;
    /// Whether the function has more on the stack there than it had when it was called. Nothing
    /// where the unwind information does not say.
    [[nodiscard]] std::optional<bool> has_frame_at(uint64_t address) const;

private:
    struct Slot {
        Import import;
        uint64_t definition; ///< 0 unless this file has the function itself.
    };

    void read_slots();
    [[nodiscard]] bool stays_inside(const Branch& jump) const;
    [[nodiscard]] bool is_stub(uint64_t address) const;
    [[nodiscard]] Callee callee_of(const Branch& branch) const;
    void add_callee(Body& body, const Branch& branch) const;
    [[nodiscard]] Body read_body(uint64_t address) const;

    const ElfFile& file_;
    const FunctionTable& functions_;
    std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_;
    UnwindExtents unwind_extents_;
    std::multimap<std::string_view, Extent> cold_parts_;
    std::map<uint64_t, Slot> slots_;
    std::map<uint64_t, Body> bodies_;
};

} // namespace khist
