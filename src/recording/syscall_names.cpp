#include "recording/syscall_names.hpp"

#ifdef KHIST_RECORDINGS
#include <seccomp.h>
#endif

#include <cstdlib>
#include <memory>

#include "sys/text.hpp"

namespace khist {

std::optional<std::string> recorded_syscall_name([[maybe_unused]] const std::string& machine,
                                                 [[maybe_unused]] uint64_t number) {
#ifdef KHIST_RECORDINGS
    const std::string family = glob_matches("i?86", machine) ? "x86"
                               : machine.starts_with("armv") ? "arm"
                                                             : machine;
    const uint32_t architecture = seccomp_arch_resolve_name(family.c_str());
    // libseccomp gives meanings of its own to negative numbers.
    if (architecture == 0 || number > INT32_MAX)
        return std::nullopt;
    const std::unique_ptr<char, decltype(&std::free)> name(
        seccomp_syscall_resolve_num_arch(architecture, static_cast<int>(number)), std::free);
    if (name)
        return name.get();
#endif
    return std::nullopt;
}

} // namespace khist
