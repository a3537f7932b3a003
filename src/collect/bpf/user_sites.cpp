#include "collect/bpf/user_sites.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/live_clock.hpp"
#include "elf/proc_maps.hpp"

// Functions that do nothing, and begin with an instruction that the kernel emulates or does not.
#ifdef __aarch64__
#define KHIST_EMULATED "b 1f; 1: ret\n"
#define KHIST_STEPPED "mov x0, x0; ret\n"
#else
#define KHIST_EMULATED "nop; ret\n"
#define KHIST_STEPPED "mov %eax, %eax; ret\n"
#endif
asm(".pushsection .text\n.balign 16\n"
    "khist_emulated_entry: " KHIST_EMULATED "khist_stepped_entry: " KHIST_STEPPED ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] void khist_emulated_entry();
[[gnu::visibility("hidden")]] void khist_stepped_entry();
}

namespace khist {
namespace {

/// What a plan's probes in one file depend on.
struct EntryNeeds {
    std::set<uint32_t> arguments;
    bool reads_stack = false;
    bool reads_memory = false;
    std::set<uint64_t> hijacked, plain_exits; ///< Offsets.

    EntryNeeds(const Plan& plan, const std::string& file) {
        for (const Probe& probe : plan.probes) {
            if (probe.event.file != file)
                continue;
            if (probe.event.kind == Event::Kind::uprobe_exit) {
                for (const Site& site : probe.event.sites)
                    (site.hijacks_return ? hijacked : plain_exits).insert(site.offset);
                continue;
            }
            probe.reads([this](const Operand& operand) {
                if (operand.origin == Operand::Origin::field &&
                    operand.field.storage == Field::Storage::argument)
                    arguments.insert(operand.field.offset);
                reads_stack = reads_stack || operand.origin == Operand::Origin::user_stack;
                reads_memory = reads_memory || operand.origin == Operand::Origin::memory;
                return false;
            });
        }
    }

    [[nodiscard]] bool allow(const Site& site, const Shortcut& shortcut) const {
        uint64_t registers = reads_stack ? 1ULL << KHIST_FP | 1ULL << KHIST_SPARE : 0;
        for (const uint32_t number : arguments)
            registers |=
                1ULL << (site.has_go_arguments ? architecture.go_arguments : architecture.arguments)
                            .at(number);
        // A return probe takes what is on top of the stack for the return address.
        return (shortcut.changed_registers & registers) == 0 &&
               !(shortcut.writes_memory && reads_memory) &&
               (shortcut.frame_size == 0 || !hijacked.contains(site.offset)) &&
               !plain_exits.contains(site.offset + shortcut.distance);
    }
};

/// The median of a few rounds, since any of them may be interrupted.
int64_t nanoseconds_of(void (*function)()) {
    constexpr int calls = 16;
    std::array<int64_t, 15> rounds{};
    for (int64_t& round : rounds) {
        const Nanoseconds began = monotonic_now();
        for (int call = 0; call < calls; ++call)
            function();
        round = (monotonic_now() - began).count() / calls;
    }
    std::sort(rounds.begin(), rounds.end());
    return rounds[rounds.size() / 2];
}

} // namespace

std::vector<Site> cheapest_sites(const Plan& plan, const Probe& probe) {
    std::vector<Site> sites = probe.event.sites;
    if (const char* moves = std::getenv("KHIST_MOVE_PROBES");
        moves != nullptr && std::string_view(moves) == "0")
        return sites;
    const EntryNeeds needs(plan, probe.event.file);
    for (Site& site : sites) {
        if (site.shortcut && needs.allow(site, *site.shortcut)) {
            site.offset += site.shortcut->distance;
            site.frame_size = site.shortcut->frame_size;
            site.is_stepped = false;
        }
    }
    return sites;
}

std::string describe_dear_entries(const Plan& plan) {
    size_t all = 0;
    size_t stepped = 0;
    for (const Probe& probe : plan.probes) {
        if (probe.event.kind != Event::Kind::uprobe_entry)
            continue;
        for (const Site& site : cheapest_sites(plan, probe)) {
            ++all;
            stepped += site.is_stepped ? 1 : 0;
        }
    }
    return stepped == 0 ? ""
                        : fmt::format("an emulated instruction: {} of {} functions have none that "
                                      "would do, so the kernel single-steps their first",
                                      stepped, all);
}

ProbeCosts measure_probe_costs(const Plan& plan, const SharedMaps& maps, std::jthread& remover) {
    if (!plan.nests() || plan.probes.front().event.kind != Event::Kind::uprobe_entry)
        return {};
    Target own{.hook = Hook::uprobe,
               .name = "khist's own code",
               .is_return = true,
               .file = "/proc/self/exe",
               .pid = getpid()};
    for (const CodeMapping& mapping : read_code_mappings(static_cast<uint32_t>(getpid())))
        for (const auto function : {khist_emulated_entry, khist_stepped_entry})
            if (const auto address = reinterpret_cast<uint64_t>(function);
                address >= mapping.start && address < mapping.end)
                own.sites.push_back({own.name, address - mapping.start + mapping.offset});
    auto program = std::make_unique<Program>(
        ProgramSpec{ProgramSpec::Function::idle, own, std::make_unique<khist_config>(), false},
        maps);
    const int64_t call = nanoseconds_of(khist_emulated_entry);
    const int64_t step = nanoseconds_of(khist_stepped_entry) - call;
    remover = std::jthread([program = std::move(program)]() mutable { program.reset(); });
    return {static_cast<uint32_t>(call / 2), static_cast<uint32_t>(std::max<int64_t>(step, 0))};
}

} // namespace khist
