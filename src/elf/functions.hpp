// The functions that a file's symbol tables name.
#pragma once

#include "elf/elf_file.hpp"

namespace khist {

struct Function {
    uint64_t address = 0;
    uint64_t size = 0;
    std::string symbol;
    bool indirect = false; ///< An IFUNC: this code only chooses the function that gets called.
    bool local = false;
};

class FunctionTable {
public:
    FunctionTable() = default;
    FunctionTable(const ElfFile& file, const std::optional<ElfFile>& debug);

    /// By address; among aliases, the best-known name first.
    [[nodiscard]] const std::vector<Function>& all() const { return functions_; }
    /// The aliases of the function that holds the address. Empty if there is none.
    [[nodiscard]] std::span<const Function> holding(uint64_t address) const;

private:
    void add(const ElfFile& file, uint32_t table_type, const CodeSegments& code);

    std::vector<Function> functions_;
};

} // namespace khist
