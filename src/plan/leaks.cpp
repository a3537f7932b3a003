#include "plan/leaks.hpp"

#include <fmt/format.h>

#include "plan/pointers.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

// Only malloc and free are sure to be there. A glob, unlike a name, may match nothing.
// C++'s placement forms of new and delete, which allocate nothing, are left out.
constexpr std::string_view allocating =
    "malloc,[c]alloc,[r]ealloc,[m]emalign,[a]ligned_alloc,"
    "[p]osix_memalign,[v]alloc,[p]valloc,_Zn[wa]m,_Zn[wa]m[RS]*";
constexpr std::string_view freeing = "free,[f]ree_sized,[f]ree_aligned_sized,_Zd[la]Pv,"
                                     "_Zd[la]Pv[mR]*,_Zd[la]PvSt*";

/// An argument or a result is a whole register here, whatever the functions declare.
Operand word_of(const Event& event, std::string_view name) {
    Field field = *event.field(name);
    field.type = name == "func" ? field.type : IntType{};
    field.c_type = nullptr;
    Operand word = field_operand(field);
    word.at_end = event.is_exit();
    return word;
}

/// `if_so` in the functions that have one of these names, and else `otherwise`.
Operand in_functions(const Event& event, std::string_view names, const Operand& if_so,
                     Operand otherwise) {
    for (const Symbol& function : event.field("func")->symbols)
        if (is_one_of(function.name, names))
            otherwise = selected(computed(Operation::equal, word_of(event, "func"),
                                          constant_operand(function.value)),
                                 if_so, std::move(otherwise));
    return otherwise;
}

Operand size_of_block(const Event& entry) {
    const Operand first = word_of(entry, "arg0");
    const Operand second = word_of(entry, "arg1");
    Operand size =
        in_functions(entry, "calloc", computed(Operation::multiply, first, second), first);
    size = in_functions(entry, "realloc memalign aligned_alloc", second, size);
    size = in_functions(entry, "posix_memalign", word_of(entry, "arg2"), size);
    size.field = {.name = "size", .size = 8, .unit = Unit::bytes};
    return size;
}

Operand address_of_block(const Call& call) {
    const Operand result = word_of(call.exit, "ret");
    Operand stored = integer_at(word_of(call.entry, "arg0"), 0, {}, {.is_user = true});
    stored.at_end = true;
    return in_functions(call.exit, "posix_memalign",
                        selected(converted(result, {4, false}), constant_operand(0), stored),
                        result);
}

Operand process_at(const Event& event) {
    Operand process = task_operand(Operand::Origin::pid);
    process.untranslated = true;
    process.at_end = event.is_exit();
    return process;
}

/// A probe on the entry of functions whose first argument is a block.
Probe given_block(const std::string& source, Probe::Role role, Catalog& catalog) {
    Probe probe{.event = catalog.find_entries(parse_source(source)).front().entry,
                .role = role,
                .may_interrupt = false};
    probe.block = {process_at(probe.event), word_of(probe.event, "arg0")};
    probe.gate = in_range(probe.block.back(), 1, highest_value);
    return probe;
}

} // namespace

Source leak_source(const std::vector<std::string>& files, Catalog& catalog) {
    Source source{.at_end = "ustack kstack"};
    for (const std::string& file : files) {
        const std::string prefix = fmt::format("uprobe:{}:", file);
        const Call call =
            catalog.find_calls(parse_source(prefix + std::string(allocating))).front();
        std::vector<Probe> pair = call_source({call}).probes;
        pair[0].defined = {size_of_block(call.entry)};
        pair[1].block = {
            process_at(call.exit),
            in_functions(call.entry, "realloc", word_of(call.entry, "arg0"), constant_operand(0)),
            address_of_block(call)};
        source.probes.insert(source.probes.end(), pair.begin(), pair.end());
        source.probes.push_back(
            given_block(prefix + std::string(freeing), Probe::Role::free, catalog));
        for (const Site& site : call.entry.sites)
            if (site.name == "realloc")
                source.probes.push_back(
                    given_block(prefix + site.name, Probe::Role::move, catalog));
    }
    return source;
}

} // namespace khist
