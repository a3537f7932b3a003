#include "event/live_catalog.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "event/format.hpp"
#include "event/kernel_functions.hpp"
#include "event/kernel_types.hpp"
#include "event/syscalls.hpp"
#include "symbols/user_sources.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

// libtracefs 1.6's own header does not compile as C++.
extern "C" const char* tracefs_tracing_dir();

namespace khist {
namespace {

[[noreturn]] void fail_tracefs(int code, const std::string& path) {
    fail_if_locked_down();
    fail_system(code, "cannot read the kernel's events in " + path,
                "run as root, or with CAP_BPF, CAP_PERFMON and read access to tracefs");
}

Event profile_event(const std::string& name) {
    constexpr Value highest_rate = 10000;
    const Value rate = parse_number("profile:HZ", name.substr(name.find(':') + 1));
    if (rate < 1 || rate > highest_rate)
        reject(name + " is out of range",
               fmt::format("give 1 to {} samples a second, such as profile:99",
                           to_string(highest_rate)));
    return {.kind = Event::Kind::profile, .name = name, .id = static_cast<uint64_t>(rate)};
}

void recognise_syscall(Event& event, const std::string& group, std::string_view name) {
    if (group != "syscalls" && group != "raw_syscalls")
        return;
    const bool entry = name.starts_with("sys_enter");
    event.kind = entry ? Event::Kind::syscall_entry : Event::Kind::syscall_exit;
    event.is_tracepoint = true;
    if (group == "syscalls")
        event.sites.push_back(syscall_of_tracepoint(name.substr(name.find('_', 4) + 1)));
    describe_user_pointers(event);
}

class LiveCatalog : public Catalog {
public:
    explicit LiveCatalog(pid_t pid) : pid_(pid) {}

    [[nodiscard]] bool live() const override { return true; }

    std::vector<std::string> event_names() override {
        const std::string path = root() + "/available_events";
        const auto list = read_file(path);
        if (!list)
            fail_tracefs(errno, path);
        auto names = split(*list, "\n");
        std::sort(names.begin(), names.end());
        return names;
    }

    std::optional<Event> find_event(const std::string& name) override {
        if (name.starts_with("profile:"))
            return profile_event(name);
        if (name.starts_with("usdt:"))
            return find_usdt(name, pid_);
        const auto parts = split(name, ":");
        // The group ftrace has the formats of the tracers' records, which are no tracepoints.
        if (parts.size() != 2 || name.find_first_of("/.") != std::string::npos ||
            parts[0] == "ftrace")
            return std::nullopt;
        const auto text =
            read_file(fmt::format("{}/events/{}/{}/format", root(), parts[0], parts[1]));
        if (!text && (errno == EACCES || errno == EPERM))
            fail_tracefs(errno, root());
        if (!text)
            return std::nullopt;
        Event event = parse_format(parts[0], *text);
        recognise_syscall(event, parts[0], parts[1]);
        return event;
    }

    std::vector<Call> find_calls(const std::string& source) override {
        if (source.starts_with("syscall:"))
            return {find_syscall_call(source, *this)};
        if (source.starts_with("kfunc:"))
            return {find_kernel_call(source)};
        if (!source.starts_with("uprobe:"))
            reject(source + " is a marker in a recording", "name the recording with --input");
        Call call = find_user_call(source, pid_);
        if (call.exit.sites.empty())
            explain_no_exit(source, pid_);
        return {std::move(call)};
    }

    std::vector<Call> find_entries(const std::string& source) override {
        if (source.starts_with("uprobe:"))
            return {find_user_call(source, pid_, false)};
        return find_calls(source);
    }

    std::optional<CType> find_type(const std::string& name) override {
        return has_kernel_types() ? types().find(name) : std::nullopt;
    }

    std::optional<Disk> find_disk(const std::string& name) override {
        return khist::find_disk(name);
    }

private:
    const KernelTypes& types() { return types_ ? *types_ : types_.emplace(); }

    const std::string& root() {
        if (root_.empty())
            root_ = tracefs_path();
        return root_;
    }

    pid_t pid_;
    std::string root_;
    std::optional<KernelTypes> types_;
};

} // namespace

std::unique_ptr<Catalog> open_live_catalog(pid_t pid) {
    return std::make_unique<LiveCatalog>(pid);
}

std::optional<uint64_t> tracepoint_id(std::string name) {
    std::replace(name.begin(), name.end(), ':', '/');
    const auto id = read_file(fmt::format("{}/events/{}/id", tracefs_path(), name));
    return id ? std::optional(std::stoull(*id)) : std::nullopt;
}

std::string tracefs_path() {
    const char* path = tracefs_tracing_dir();
    if (path == nullptr)
        fail("tracefs is not mounted, and khist could not mount it",
             "run as root, or have root run: mount -t tracefs nodev /sys/kernel/tracing");
    return path;
}

} // namespace khist
