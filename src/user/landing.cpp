#include "user/landing.hpp"

#include <algorithm>
#include <cstring>

#include "elf/proc_maps.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// The offset that a function loads from its argument, if that is all that it does.
std::optional<uint32_t> offset_of_getter(unsigned machine, std::span<const uint8_t> bytes) {
    std::string_view code(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto take = [&](std::string_view instruction) {
        const bool found = code.starts_with(instruction);
        code.remove_prefix(found ? instruction.size() : 0);
        return found;
    };
    const bool is_arm = machine == EM_AARCH64;
    take(is_arm ? "\x5f\x24\x03\xd5" : "\xf3\x0f\x1e\xfa"); // bti c; endbr64
    uint32_t word = 0;
    if ((!is_arm && !take("\x48\x8b\x87")) || code.size() < sizeof word) // mov rax, [rdi + word]
        return std::nullopt;
    std::memcpy(&word, code.data(), sizeof word);
    code.remove_prefix(sizeof word);
    if (!is_arm)
        return take("\xc3") ? std::optional(word) : std::nullopt;
    const bool loads = (word & 0xffc003ff) == 0xf9400000; // ldr x0, [x0, offset]
    return loads && take("\xc0\x03\x5f\xd6") ? std::optional((word >> 10 & 0xfff) * 8)
                                             : std::nullopt;
}

/// Each language's personality routine calls _Unwind_SetIP just before a handler or a destructor
/// runs. _Unwind_GetCFA would give the stack pointer that it runs with.
std::optional<Landing> landing_in(const ElfFile& file, const std::string& path,
                                  const FunctionTable& functions) {
    const auto named = [&](std::string_view name) {
        return std::find_if(functions.all().begin(), functions.all().end(),
                            [&](const Function& function) { return function.symbol == name; });
    };
    const auto setter = named("_Unwind_SetIP");
    const auto getter = named("_Unwind_GetCFA");
    if (setter == functions.all().end() || getter == functions.all().end())
        return std::nullopt;
    const auto offset = file.segments().offset_of(setter->address);
    const auto member =
        offset_of_getter(file.header().e_machine, file.code(getter->address, getter->size));
    return offset && member ? std::optional(Landing{path, *offset, *member}) : std::nullopt;
}

} // namespace

std::optional<Landing> find_landing(const UserFile& file, const FunctionTable& functions,
                                    pid_t pid) {
    const auto mappings = read_code_mappings(static_cast<uint32_t>(pid));
    if (file.elf.section(".gcc_except_table") == nullptr &&
        std::none_of(mappings.begin(), mappings.end(), [](const CodeMapping& mapping) {
            return mapping.path.find("/libgcc_s") != std::string::npos;
        }))
        return std::nullopt;
    if (auto own = landing_in(file.elf, file.location.path, functions))
        return own;
    try {
        const std::string path = locate_file("libgcc_s.so.1", static_cast<uint32_t>(pid)).path;
        const auto library = ElfFile::open(path);
        return library ? landing_in(*library, path, {*library, std::nullopt}) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt; // Then nothing there throws through it.
    }
}

} // namespace khist
