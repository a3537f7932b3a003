#include "collect/bpf/live_names.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "collect/bpf/cgroup_paths.hpp"
#include "collect/bpf/files.hpp"
#include "collect/bpf/program.hpp"
#include "event/disks.hpp"
#include "sys/text.hpp"
#include "sys/users.hpp"

namespace khist {
namespace {

bool has_key(const Plan& plan, Operand::Origin origin) {
    const std::vector<KeyPart> parts = plan.parts();
    return std::any_of(parts.begin(), parts.end(),
                       [&](const KeyPart& part) { return part.operand.origin == origin; });
}

class AskedNames final : public KernelNames {
public:
    explicit AskedNames(const SharedMaps& maps)
        : question_(Question::Function::name_address, maps, *std::make_unique<khist_config>()),
          answer_(maps.observations().symbol) {}

    [[nodiscard]] std::string name(uint64_t address) const override {
        constexpr size_t most_known = 100'000;
        if (known_.size() == most_known)
            known_.clear();
        std::string& name = known_[address];
        if (name.empty()) // The answer may go on with the name of a module.
            name = question_.ask(address) == 0 ? std::string(first_words(answer_)[0])
                                               : fmt::format("{:#x}", address);
        return name;
    }
    [[nodiscard]] bool has_names() const override { return true; }

private:
    Question question_;
    const char* answer_;
    mutable std::unordered_map<uint64_t, std::string> known_;
};

} // namespace

LiveNames::LiveNames(const Plan& plan, const SharedMaps& maps, pid_t command) : maps_(maps) {
    if (std::random_device random; plan.hides_addresses)
        address_secret_ = uint64_t{random()} << 32 | random();
    // A third task, such as a waker, may be any process.
    const bool is_of_command =
        plan.scope.command && command != 0 &&
        std::none_of(plan.probes.begin(), plan.probes.end(), [](const Probe& probe) {
            return probe.role == Probe::Role::note || probe.about;
        });
    if (has_key(plan, Operand::Origin::user_stack))
        user_stacks_.emplace(is_of_command ? std::vector{static_cast<uint32_t>(command)}
                                           : plan.scope.pids,
                             maps, meanings_);
    for (const KeyPart& part : plan.parts()) {
        const Field::Display display = part.operand.field.display;
        if (display == Field::Display::kernel_stack || display == Field::Display::kernel_symbol)
            kernel_names(); // This takes privileges, and must not fail once there are counts.
    }
}

const KernelNames& LiveNames::kernel_names() {
    // Only serve hides addresses. It gives up its privileges, and before Linux 5.19 cannot then
    // ask.
    if (!kernel_names_ && address_secret_)
        kernel_names_ = std::make_unique<KernelSymbols>(read_file("/proc/kallsyms").value_or(""));
    if (!kernel_names_)
        kernel_names_ = std::make_unique<AskedNames>(maps_);
    return *kernel_names_;
}

std::optional<std::string> LiveNames::name(Field::Display display, uint64_t number) {
    switch (display) {
    case Field::Display::disk:
        return disk_name(number);
    case Field::Display::kernel_symbol:
        return kernel_names().name(number);
    case Field::Display::user:
        if (!users_.contains(number))
            users_[number] = user_name(static_cast<uint32_t>(number));
        return users_[number];
    default:
        return std::nullopt;
    }
}

Namer LiveNames::namer() {
    return {[this](Field::Display display, uint64_t number) { return name(display, number); },
            &meanings_, address_secret_};
}

std::vector<int> LiveNames::descriptors() const {
    return user_stacks_ ? user_stacks_->descriptors() : std::vector<int>{};
}

void LiveNames::follow_processes() {
    if (user_stacks_)
        user_stacks_->follow_processes();
}

void LiveNames::settle() {
    if (user_stacks_)
        user_stacks_->name_all();
}

void LiveNames::add_meaning(const khist_notice& notice, std::string_view bytes) {
    if (user_stacks_ &&
        (notice.kind == KHIST_NOTICE_USER_STACK || notice.kind == KHIST_NOTICE_STACK_COPY))
        return user_stacks_->add(notice, bytes);
    if (meanings_.is_recent(notice.value))
        return;
    if (notice.kind == KHIST_NOTICE_BYTES)
        return meanings_.add(notice.value, std::string(bytes));
    if (notice.kind == KHIST_NOTICE_FILE || notice.kind == KHIST_NOTICE_SOCKET)
        return meanings_.add(notice.value, file_name(notice, bytes));
    if (notice.kind == KHIST_NOTICE_CGROUP)
        return meanings_.add(notice.value, cgroup_path(notice, bytes));
    const auto* words = reinterpret_cast<const uint64_t*>(bytes.data());
    std::string name = kernel_names().name_stack({words + 1, words + bytes.size() / sizeof *words});
    if (address_secret_) // A frame that has no name is an address.
        for (size_t at = 0; (at = name.find("0xff", at)) != std::string::npos;)
            name.replace(at, name.find(';', at) - at, unknown_frame);
    meanings_.add(notice.value, name.empty() ? std::string(no_stack_key) : std::move(name));
}

bool LiveNames::age() {
    return meanings_.age();
}

} // namespace khist
