// How the functions of a file leave, and what they call.
#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "code/branches.hpp"
#include "elf/functions.hpp"

namespace khist {

/// A function that the dynamic linker finds in another file.
struct Import {
    std::string_view name;
    bool from_glibc = false;
};

/// What one function does, its cold parts included.
struct Body {
    bool decoded = true;
    bool tail_calls = false;
    bool calls_unknown = false;    ///< Through a pointer.
    std::vector<uint64_t> returns; ///< The addresses of its return instructions.
    std::vector<uint64_t> callees; ///< In this file.
    std::vector<Import> imports;
};

class CodeMap {
public:
    CodeMap(const ElfFile& file, const FunctionTable& functions);

    const Body& body(uint64_t address);

private:
    struct Extent {
        uint64_t start, end;
        [[nodiscard]] bool holds(uint64_t address) const {
            return address >= start && address < end;
        }
    };
    struct Slot {
        Import import;
        uint64_t definition; ///< 0 unless this file has the function itself.
    };

    void read_unwind_extents();
    void read_slots();
    [[nodiscard]] std::optional<Extent> extent_holding(uint64_t address) const;
    [[nodiscard]] bool has_frame_at(uint64_t address) const;
    [[nodiscard]] bool stays_inside(const Branch& jump) const;
    [[nodiscard]] bool is_stub(uint64_t address) const;
    void add_callee(Body& body, const Branch& branch) const;
    [[nodiscard]] Body read_body(uint64_t address) const;

    const ElfFile& file_;
    const FunctionTable& functions_;
    std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_;
    std::map<uint64_t, uint64_t> unwind_extents_; ///< Start to end; stripping keeps these.
    std::multimap<std::string_view, Extent> cold_parts_;
    std::map<uint64_t, Slot> slots_;
    std::map<uint64_t, Body> bodies_;
};

} // namespace khist
