// The Binder's work on keys, and on what is shown with the worst events.
#include <algorithm>

#include <fmt/format.h>

#include "bpf/store.h"
#include "plan/binder.hpp"
#include "plan/ends.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

KeyColumn column_of(const std::string& name, const Operand& operand) {
    const Field& field = operand.field;
    if (operand.frames != Operand::Frames::all)
        return {name, KeyColumn::Kind::text};
    if (is_stack(operand) || field.display == Field::Display::kernel_stack)
        return {name, KeyColumn::Kind::stack};
    const bool number = field.kind == Field::Kind::integer &&
                        field.display == Field::Display::plain && field.symbols.empty();
    return {name, number ? KeyColumn::Kind::number : KeyColumn::Kind::text};
}

void check_list(std::string_view option, const std::vector<std::string>& names) {
    if (names.size() > KHIST_MAX_KEY_PARTS)
        reject(fmt::format("{} takes at most {} keys", option, +KHIST_MAX_KEY_PARTS));
    for (const std::string& name : names)
        if (std::count(names.begin(), names.end(), name) > 1)
            reject(fmt::format("{} names {} twice", option, name), "name it once");
}

/// Puts the part after those of its region.
void append_part(std::vector<KeyPart>& parts, KeyPart part) {
    for (const KeyPart& other : parts)
        part.first_word = other.region == part.region ? other.end() : part.first_word;
    if (part.end() > KHIST_MAX_KEY_WORDS)
        reject(fmt::format("the keys need more than {} bytes", KHIST_MAX_KEY_WORDS * 8),
               "use fewer of them");
    parts.push_back(std::move(part));
}

/// The task's own, even where the event has a field of that name.
Operand identity_operand(size_t index) {
    using Origin = Operand::Origin;
    Operand operand =
        task_operand(std::array{Origin::comm, Origin::pid, Origin::tid, Origin::cpu}.at(index));
    operand.is_optional = true;
    return operand;
}

} // namespace

Operand Binder::file_key(const Pair& pair) const {
    const Event& event = pair.start->event;
    std::vector<Field> fields = event.is_in_kernel() ? event.fields : std::vector<Field>{};
    fields.insert(fields.end(), arguments_of(event).begin(), arguments_of(event).end());
    // After the call, the descriptor may be closed, or be another file's.
    const auto holder = std::find_if(fields.begin(), fields.end(), [&](const Field& field) {
        return !event.is_exit() &&
               (field.type_name == "struct file *" || (field.name == "fd" && event.is_syscall()));
    });
    if (holder == fields.end())
        reject(
            fmt::format("{} has no argument fd and no struct file", request_.source),
            "for a call that takes a path, use that, as in: khist syscall:openat --by filename 10");
    Operand address = task_operand(Operand::Origin::open_file);
    address.inputs.push_back(field_operand(*holder));
    address.inputs[0].is_pointer = holder->name != "fd";
    address.inputs[0].field.c_type = nullptr;
    Operand file = task_operand(Operand::Origin::file);
    file.inputs.push_back(std::move(address));
    return file;
}

std::optional<Operand> Binder::noted_key(const std::string& text) const {
    const std::string prefix = std::string(source_.noted_as) + '.';
    if (source_.noted_as.empty() || !(text + '.').starts_with(prefix))
        return std::nullopt;
    if (std::none_of(source_.probes.begin(), source_.probes.end(),
                     [](const Probe& probe) { return probe.role == Probe::Role::note; }))
        reject(text + " needs the event sched:sched_waking, which this recording lacks",
               "record that event too");
    auto operand =
        find_name({}, text.size() < prefix.size() ? "comm" : text.substr(prefix.size()), Use::key);
    if (!operand)
        reject(fmt::format("a {} has no {}", source_.noted_as, text.substr(prefix.size())),
               fmt::format("use {0}, {0}.pid, {0}.tid, {0}.service, {0}.kstack or {0}.ustack",
                           source_.noted_as));
    operand->of_current = true;
    return operand;
}

KeyPart Binder::parse_part(const Pair& pair, const std::string& text) const {
    // `file` by itself is what the event's struct file or descriptor stands for.
    const Field* own = pair.start->event.field("file");
    const bool is_file =
        text == "file" && (own == nullptr || own->type_name == "struct file *") && catalog_.live();
    const std::optional<Operand> noted = noted_key(text);
    KeyPart part = part_for(noted     ? *noted
                            : is_file ? file_key(pair)
                                      : parse_operand(text, vocabulary(pair, Use::key)));
    part.is_noted = noted || (source_.task_is_noted && names_task(part.operand));
    return part;
}

void Binder::hand_out(const KeyPart& part, const std::string& name,
                      const std::function<Operand(const Pair&)>& parse) {
    if (request_.pending && request_.durations && (part.is_noted || ends_read(part.operand).end))
        reject(name + " is known only at the end, and --pending is about what has not ended",
               "leave it out");
    for (Probe& probe : source_.probes)
        if (part.is_noted && probe.role == Probe::Role::note)
            probe.keys.push_back(part);
    for (Pair& pair : part.is_noted ? std::span<Pair>() : pairs_) {
        KeyPart own = part;
        if (&pair != &pairs_.front())
            own.operand = parse(pair);
        if (const KeyPart alone = part_for(own.operand);
            catalog_.live() && (alone.kind != part.kind || alone.words != part.words ||
                                alone.may_fail != part.may_fail))
            reject(fmt::format("{} has different types in {} and {}", name,
                               pairs_.front().start->event.name, pair.start->event.name),
                   "count them in separate runs");
        const bool at_end = ends_read(own.operand).end;
        if (at_end)
            own.operand = carry_to_end(std::move(own.operand), pair.carried);
        if (at_end ? pair.sets_end : pair.sets_start)
            (at_end ? pair.end : pair.start)->keys.push_back(std::move(own));
    }
}

void Binder::bind_keys(Plan& plan) {
    check_list("--by", request_.by);
    for (const std::string& name : request_.by) {
        append_part(plan.keys, parse_part(pairs_.front(), name));
        plan.subject.keys.push_back(column_of(name, plan.keys.back().operand));
        hand_out(plan.keys.back(), name,
                 [&](const Pair& pair) { return parse_part(pair, name).operand; });
    }
}

void Binder::put_off(const Pair& pair, const std::string& text, KeyPart& part) const {
    using Origin = Operand::Origin;
    Operand& operand = part.operand;
    const bool can_wait = pair.end != nullptr && !request_.pending && !part.is_noted &&
                          !text.starts_with("start.") && !operand.at_end;
    if (can_wait && operand.origin == Origin::file) {
        // The file outlives the call, unless it is the call that closes it.
        const auto& sites = pair.start->event.sites;
        operand.at_end =
            !sites.empty() && std::none_of(sites.begin(), sites.end(), [](const Site& site) {
                return is_one_of(site.name, "*close* *fput*");
            });
    } else if (can_wait && has_one_task() && pair.end->about && is_stack(operand)) {
        if (operand.origin == Origin::kernel_stack && catalog_.live()) {
            part = part_for(task_operand(Origin::waiting_stack));
            operand.at_end = true;
        }
    } else if (can_wait) {
        operand.at_end = (operand.origin == Origin::cpu && text.empty()) ||
                         (has_one_task() && (is_stack(operand) || names_task(operand)) &&
                          !(pair.end->about && operand.of_current));
    }
    part.region = pair.end == nullptr || ends_read(operand).end ? KeyPart::Region::late
                                                                : KeyPart::Region::early;
}

void Binder::bind_shown(Plan& plan) {
    check_list("--show", request_.show);
    for (size_t index = 0; request_.worst != 0 && index < first_user_shown + request_.show.size();
         ++index) {
        const bool is_typed = index >= first_user_shown;
        const std::string text = is_typed ? request_.show[index - first_user_shown] : "";
        const auto make = [&](const Pair& pair) {
            KeyPart part = is_typed ? parse_part(pair, text) : part_for(identity_operand(index));
            if (!is_typed)
                part.is_noted =
                    source_.task_is_noted && names_task(part.operand) && !request_.pending;
            put_off(pair, text, part);
            return part;
        };
        append_part(plan.shown, make(pairs_.front()));
        if (is_typed)
            plan.subject.shown.push_back(column_of(text, plan.shown.back().operand));
        hand_out(plan.shown.back(), text, [&](const Pair& pair) { return make(pair).operand; });
    }
}

void Binder::bind_blocks() {
    for (Probe& probe : source_.probes) {
        const auto pair = std::find_if(pairs_.begin(), pairs_.end(),
                                       [&](const Pair& one) { return one.end == &probe; });
        for (uint32_t word = 0; word < probe.block.size(); ++word)
            probe.keys.push_back({.operand = pair == pairs_.end()
                                                 ? probe.block[word]
                                                 : carry_to_end(probe.block[word], pair->carried),
                                  .first_word = word,
                                  .region = KeyPart::Region::early});
    }
}

} // namespace khist
