// The declared types of functions' arguments and results, from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <set>
#include <unordered_map>

#include "elf/elf_file.hpp"
#include "event/event.hpp"

namespace khist {

struct Declared {
    IntType type;
    std::string name; ///< Of the type, as in the source.
    std::string parameter;
    std::optional<Dwarf_Die> die; ///< Of the type. It lasts as long as the Signatures do.
};

struct Signature {
    /// What the integer registers hold, as far as that is plain from the declaration.
    std::vector<Declared> arguments;
    std::optional<Declared> result;
    bool lacks_result = false; ///< It returns nothing, or a floating-point number.
};

class Signatures {
public:
    /// The file need not have DWARF.
    explicit Signatures(const ElfFile& file);
    /// Of the function that begins at the address. Empty where nothing is known.
    Signature at(uint64_t address);

private:
    void index_unit_of(uint64_t address);

    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
    std::set<Dwarf_Off> indexed_units_;
    std::unordered_map<uint64_t, Dwarf_Die> functions_;
};

} // namespace khist
