#include "collect/replay/counter.hpp"

#include <algorithm>

#include "collect/replay/env.hpp"
#include "collect/step/encode.hpp"
#include "symbols/stacks.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// The symbols are parsed when the first is asked for.
auto name_kernel_symbols(Recording& recording) {
    return [&recording, symbols = std::shared_ptr<KernelSymbols>()](
               Field::Display display, uint64_t address) mutable -> std::optional<std::string> {
        if (display != Field::Display::kernel_symbol)
            return std::nullopt;
        if (!symbols)
            symbols = std::make_shared<KernelSymbols>(recording.kallsyms());
        return symbols->name(address);
    };
}

bool matches_cpu(const Probe& probe) {
    return std::any_of(probe.match.begin(), probe.match.end(),
                       [](const Operand& key) { return key.origin == Operand::Origin::cpu; });
}

} // namespace

Counter::Counter(const Plan& plan, Recording& recording, const std::string& path, CallReader* calls,
                 const std::vector<const Event*>& events)
    : plan_(plan), spans_cpus_(plan.subject.durations && !matches_cpu(plan.probes.front())),
      recording_(recording), calls_(calls), tasks_(recording, path), sizes_(size_tables(plan)),
      env_(new khist_env{recording, tasks_}) {
    Operands operands(recording, tasks_, calls);
    for (const Probe& probe : plan.probes) {
        const uint64_t id = probe.event.id;
        add_probe(probe,
                  id >= CallReader::first_id ? calls->inputs_of(id - CallReader::first_id)
                                             : std::vector{events.at(id)},
                  operands);
    }
    Tasks::Needs needs = operands.needs();
    if (calls != nullptr) {
        needs.tid = true;
        for (const Event* event : calls->inputs())
            input_of(*event).is_of_calls = true;
    }
    for (const Event* event : tasks_.prepare(needs))
        input_of(*event);

    Tables::Memory memory{};
    for (size_t index = 0; index < KHIST_TABLES; ++index) {
        khist_env::Table& table = env_->tables[index];
        table.shape = shape_of(static_cast<khist_table>(index), sizes_);
        // Pages that stay zero then take no memory.
        memory[index] = std::calloc(table.shape.entries, table.shape.entry_size);
        if (memory[index] == nullptr)
            throw std::bad_alloc();
        table.memory.reset(static_cast<char*>(memory[index]));
    }
    env_->is_touched.resize(env_->tables[KHIST_STARTS].shape.entries);
    store_.emplace(plan, sizes_, memory, Namer{name_kernel_symbols(recording), &env_->meanings});
    store_->open();
    if (spans_cpus_)
        recording.find_silences();
    recording.select(selected_);
}

Counter::~Counter() = default;

Counter::Input& Counter::input_of(const Event& event) {
    selected_.push_back(&event);
    inputs_.resize(std::max<size_t>(inputs_.size(), event.id + 1));
    return inputs_[event.id];
}

void Counter::add_probe(const Probe& probe, const std::vector<const Event*>& recorded,
                        Operands& operands) {
    std::vector<Operand> read;
    khist_probe& encoded = *probes_.emplace_back(std::make_unique<khist_probe>());
    const auto number_slot = [&](const Operand& operand) -> Located {
        Operand slot = hook_operand(Slot::value, static_cast<uint32_t>(read.size()));
        read.push_back(operand);
        if (operand.is_integer())
            return {std::move(slot)};
        return {hook_operand(Slot::address), KHIST_IN_KERNEL, text_capacity(operand.field),
                std::move(slot)};
    };
    OpWriter ops(number_slot, encoded);
    encode_probe(plan_, probe, sizes_, ops);
    for (const Event* event : recorded) {
        for (const KeyPart& key : probe.keys)
            if (is_stack(key.operand))
                recording_.require_stacks(*event, key.operand.origin == Operand::Origin::user_stack
                                                      ? StackSide::user
                                                      : StackSide::kernel);
        if (plan_.pairs() && recording_.facts_of(*event).is_thinned)
            reject(recording_.facts().path + " holds only a sample of " + event->name +
                       ", so its starts and ends do not pair up",
                   "record again without perf record's -c and -F");
        Route route{&encoded};
        if (probe.event.id >= CallReader::first_id)
            route.call_end = probe.event.id - CallReader::first_id;
        for (const Operand& operand : read)
            route.slots.push_back(operands.locate_if_there(probe, operand, *event));
        for (const khist_part& key : encoded.keys)
            if ((key.task == KHIST_RUNNING || (key.task == KHIST_SUBJECT && !probe.about)) &&
                operands.may_interrupt(*event))
                route.blamed_tasks |= 1U << key.task;
        // Several calls may share one event for their exits.
        std::vector<Route>& routes = input_of(*event).routes;
        if (routes.empty() || routes.back().probe != &encoded)
            routes.push_back(std::move(route));
    }
}

// The end of a start from before a loss may be among the lost, and a later end would then make a
// duration that never was. So those starts count as unmatched.
void Counter::notice_loss() {
    if (std::exchange(gaps_, recording_.coverage().gaps) != recording_.coverage().gaps) {
        tasks_.forget_interrupts();
        forget_starts();
    } else if (recording_.in_silence() && spans_cpus_) {
        forget_starts();
    }
}

void Counter::forget_starts() {
    if (calls_ != nullptr)
        calls_->forget();
    for (const __u32 index : env_->touched) {
        auto* start = static_cast<khist_start*>(khist_entry(env_.get(), KHIST_STARTS, index));
        forgotten_ += start->state == KHIST_WAITING ? 1 : 0;
        *start = {};
        env_->is_touched[index] = false;
    }
    env_->touched.clear();
}

void Counter::count() {
    notice_loss();
    const Input& input = inputs_[recording_.record().event->id];
    tasks_.enter();
    const std::optional<CallEnd> call =
        input.is_of_calls ? calls_->read(recording_, tasks_) : std::nullopt;
    if (call)
        env_->call = *call;
    for (const Route& route : input.routes) {
        if (route.call_end && (!call || call->end != *route.call_end))
            continue;
        env_->probe = route.probe;
        env_->slots = route.slots.data();
        env_->blamed_tasks = route.blamed_tasks;
        khist_step(env_.get(), route.probe);
    }
    tasks_.leave();
    if (std::exchange(env_->is_crowded, false))
        drain(Store::Occasion::crowded);
}

void Counter::drain(Store::Occasion occasion) {
    store_->drain(occasion);
    env_->meanings.age();
}

void Counter::take(Tally& tally, Nanoseconds now) {
    drain(Store::Occasion::report);
    store_->take(tally, now);
    tally.lost.unmatched += std::exchange(forgotten_, 0);
}

} // namespace khist
