#include "flight/dat_writer.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <map>

#include <fmt/format.h>

#include "event/tracefs.hpp"
#include "recording/dat/reader.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

using namespace std::string_literals;

template <typename Integer>
std::string binary(size_t value) {
    const auto stored = static_cast<Integer>(value);
    return {reinterpret_cast<const char*>(&stored), sizeof stored};
}

template <typename Length>
std::string sized(const std::string& text) {
    return binary<Length>(text.size()) + text;
}

std::string required_file(const std::string& path) {
    auto text = read_file(path);
    if (!text)
        fail_system(errno, "cannot read " + path);
    return std::move(*text);
}

std::string event_formats(const std::string& tracefs, const std::set<std::string>& events) {
    std::map<std::string, std::vector<std::string>> groups;
    for (const std::string& event : events)
        groups[event.substr(0, event.find(':'))].push_back(event.substr(event.find(':') + 1));
    const auto formats = [&](const std::string& group, const std::vector<std::string>& names) {
        std::string bytes = binary<uint32_t>(names.size());
        for (const std::string& name : names)
            bytes += sized<uint64_t>(
                required_file(fmt::format("{}/events/{}/{}/format", tracefs, group, name)));
        return bytes;
    };
    std::string bytes =
        formats("ftrace", {"print", "kernel_stack"}) + binary<uint32_t>(groups.size());
    for (const auto& [group, names] : groups)
        bytes += group + '\0' + formats(group, names);
    return bytes;
}

std::string dat_options() {
    constexpr size_t clock_follows = 4;
    constexpr size_t system_name = 5;
    utsname system{};
    uname(&system);
    const std::string name =
        fmt::format("{} {} {} {}", system.sysname, system.nodename, system.release, system.machine);
    return "options  \0"s + binary<uint16_t>(clock_follows) + sized<uint32_t>("") +
           binary<uint16_t>(system_name) + sized<uint32_t>(name + '\0') + binary<uint16_t>(0);
}

/// Everything before the table of where each CPU's pages are.
std::string dat_header(const std::set<std::string>& events, size_t page, size_t cpus) {
    const std::string tracefs = tracefs_path();
    std::string bytes = std::string(trace_dat_magic) + "6\0"s +
                        binary<uint8_t>(std::endian::native == std::endian::big ? 1 : 0) +
                        binary<uint8_t>(sizeof(long)) + binary<uint32_t>(page);
    for (const std::string& name : {"header_page"s, "header_event"s})
        bytes += name + '\0' +
                 sized<uint64_t>(required_file(fmt::format("{}/events/{}", tracefs, name)));
    bytes += event_formats(tracefs, events);
    // These only give names to numbers, and a locked-down kernel withholds some.
    bytes += sized<uint32_t>(read_file("/proc/kallsyms").value_or(""));
    bytes += sized<uint32_t>(read_file(tracefs + "/printk_formats").value_or(""));
    bytes += sized<uint64_t>(read_file(tracefs + "/saved_cmdlines").value_or(""));
    return bytes + binary<uint32_t>(cpus) + dat_options() + "flyrecord\0"s;
}

/// Returns the offset at which its pages end.
uint64_t copy_pages(const std::string& path, const NewFile& file, uint64_t offset, size_t page) {
    const Descriptor buffer(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    // A CPU that has never been online has no buffer.
    if (!buffer && errno != ENOENT && errno != ENODEV)
        fail_system(errno, "cannot read " + path);
    for (std::string bytes(page, '\0'); buffer; offset += page) {
        const ssize_t got = read(buffer.get(), bytes.data(), page);
        if (got < 0 && errno != EAGAIN && errno != ENODEV)
            fail_system(errno, "cannot read " + path);
        if (got <= 0)
            break;
        file.write_at(offset, bytes);
    }
    return offset;
}

} // namespace

void write_trace_dat(const NewFile& file, const std::string& instance,
                     const std::set<std::string>& events) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t cpus = size_t{cpu_numbers("possible").back()} + 1;
    std::string header = dat_header(events, page, cpus);
    const std::string clock = sized<uint64_t>(required_file(instance + "/trace_clock"));
    const size_t header_size = header.size() + cpus * 2 * sizeof(uint64_t) + clock.size();
    uint64_t offset = (header_size + page - 1) / page * page;
    for (size_t cpu = 0; cpu < cpus; ++cpu) {
        const uint64_t end = copy_pages(
            fmt::format("{}/per_cpu/cpu{}/trace_pipe_raw", instance, cpu), file, offset, page);
        header += binary<uint64_t>(offset) + binary<uint64_t>(end - offset);
        offset = end;
    }
    file.write_at(0, header + clock);
}

} // namespace khist
