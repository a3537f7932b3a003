#include "catalog/live_catalog.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "event/format.hpp"
#include "event/kernel_functions.hpp"
#include "event/kernel_types.hpp"
#include "event/samplers.hpp"
#include "event/syscalls.hpp"
#include "event/tracefs.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"
#include "user/user_sources.hpp"

namespace khist {
namespace {

using Kind = SourceName::Kind;

[[noreturn]] void fail_tracefs(int code, const std::string& path) {
    fail_if_locked_down();
    fail_system(code, "cannot read the kernel's events in " + path,
                "run as root, or with CAP_BPF, CAP_PERFMON and read access to tracefs");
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

/// A record's pointer has the struct that it is declared with, or else that of the argument of its
/// name.
CType type_of_pointer(const std::string& declared, const std::string& name,
                      const std::string& tracepoint) {
    const std::vector<std::string> words = type_words(declared);
    if (!has_kernel_types())
        return pointer_to({.name = "void"});
    const KernelTypes types;
    if (const auto record =
            words.size() >= 2 ? types.find(words[0] + ' ' + words[1]) : std::nullopt)
        return pointer_to(*record);
    for (const Parameter& parameter :
         types.tracepoint_parameters(tracepoint).value_or(std::vector<Parameter>{}))
        if (parameter.name == name && parameter.type.target &&
            parameter.type.target().kind == CType::Kind::record)
            return parameter.type;
    return pointer_to({.name = "void"});
}

void give_pointers_types(Event& event, const std::string& tracepoint) {
    for (Field& field : event.fields)
        if (field.kind == Field::Kind::integer &&
            std::count(field.type_name.begin(), field.type_name.end(), '*') == 1 &&
            (field.type_name.find("struct ") != std::string::npos ||
             (!event.is_syscall() && field.type_name.find("void") != std::string::npos)))
            field.c_type = [declared = field.type_name, name = field.name, tracepoint] {
                return type_of_pointer(declared, name, tracepoint);
            };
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
        give_pointers_types(event, parts[1]);
        return event;
    }

    Event find_source(const SourceName& source) override {
        return source.kind == Kind::usdt      ? find_usdt(source, pid_)
               : source.kind == Kind::profile ? profile_event(source)
                                              : counter_event(source);
    }

    std::vector<Call> find_calls(const SourceName& source) override {
        if (source.kind == Kind::syscall)
            return {find_syscall_call(source, *this)};
        if (source.kind == Kind::kfunc)
            return {find_kernel_call(source)};
        if (source.kind != Kind::uprobe)
            reject(source.text + " is a marker in a recording", "name the recording with --input");
        Call call = find_user_call(source, pid_);
        if (call.exit.sites.empty())
            explain_no_exit(source, pid_);
        return {std::move(call)};
    }

    std::vector<Call> find_entries(const SourceName& source) override {
        return source.kind == Kind::uprobe ? std::vector{find_user_call(source, pid_, false)}
                                           : find_calls(source);
    }

    std::vector<Field> find_arguments(const Event& tracepoint) override {
        if (tracepoint.kind != Event::Kind::tracepoint || !has_kernel_types())
            return {};
        return argument_fields(
            types()
                .tracepoint_parameters(tracepoint.name.substr(tracepoint.name.find(':') + 1))
                .value_or(std::vector<Parameter>{}));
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

} // namespace khist
