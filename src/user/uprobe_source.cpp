// uprobe:FILE:SYMBOL
#include <algorithm>
#include <list>
#include <set>

#include <fmt/format.h>

#include "code/entries.hpp"
#include "code/return_probe_bug.hpp"
#include "code/returns.hpp"
#include "code/shortcuts.hpp"
#include "elf/go.hpp"
#include "elf/names.hpp"
#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"
#include "user/addresses.hpp"
#include "user/dwarf_types.hpp"
#include "user/exit_sites.hpp"
#include "user/landing.hpp"
#include "user/signatures.hpp"
#include "user/user_file.hpp"
#include "user/user_sources.hpp"

namespace khist {
namespace {

constexpr std::string_view uprobe_form = "uprobe:FILE:SYMBOL";

struct Match {
    const Function* function;
    std::string name;       ///< Demangled.
    uint64_t offset = 0;    ///< Of the probe, in the function.
    bool is_inside = false; ///< The probe does not stand for the function's entry.
    bool is_go = false;

    [[nodiscard]] uint64_t address() const { return function->address + offset; }
};

/// The first few, and how many more there are.
std::string some_of(std::span<const std::string> items) {
    constexpr size_t most_shown = 3;
    if (items.size() <= most_shown)
        return join(items, "; ");
    return fmt::format("{}; and {} more", join(items.first(most_shown), "; "),
                       items.size() - most_shown);
}

/// A file with its symbols.
struct Program {
    Program(const SourceName& source, pid_t pid)
        : file(open_user_file(source, pid, uprobe_form)),
          debug(open_debug_file(file.elf, file.location)), functions(file.elf, debug),
          code(file.elf, functions) {
        for (const Function& function : functions.all())
            if (!is_cold_part(function.symbol))
                named.push_back({&function, demangle(function.symbol)});
    }

    /// By address, aliases included.
    [[nodiscard]] std::vector<Match> matching(const std::string& pattern) const {
        std::vector<Match> found;
        // "operator[]" and "f(char*)" only look like globs.
        std::copy_if(
            named.begin(), named.end(), std::back_inserter(found), [&](const Match& match) {
                return match.function->symbol == pattern || names_function(pattern, match.name);
            });
        if (!found.empty() || !is_glob(pattern))
            return found;
        // A glob sees parameters only if it speaks of them: "*int*" is not every function of an
        // int.
        std::copy_if(named.begin(), named.end(), std::back_inserter(found),
                     [&](const Match& match) {
                         if (pattern.starts_with("_Z"))
                             return glob_matches(pattern, match.function->symbol);
                         return glob_matches(pattern, bare_name(match.name)) ||
                                (pattern.find('(') != std::string::npos &&
                                 glob_matches(pattern, match.name));
                     });
        return found;
    }

    /// The same for a pattern that is a list. It is empty if a name, and not a glob, has no match.
    [[nodiscard]] std::vector<Match> listed() const {
        std::vector<Match> found;
        for (const std::string& item : split_list(file.pattern)) {
            const std::vector<Match> more = matching(item);
            if (more.empty() && !is_glob(item))
                return {};
            found.insert(found.end(), more.begin(), more.end());
        }
        std::sort(found.begin(), found.end(),
                  [](const Match& a, const Match& b) { return a.function < b.function; });
        return found;
    }

    UserFile file;
    std::optional<ElfFile> debug;
    FunctionTable functions;
    mutable CodeMap code;
    std::vector<Match> named;
    mutable std::list<Function> unnamed; ///< Those that have been asked for by address.
};

[[noreturn]] void reject_unknown_function(const Program& program) {
    const UserFile& file = program.file;
    const std::string cause = fmt::format("{} has no function {}", file.name, file.pattern);
    for (const auto& [name, symbol] : file.elf.symbols(SHT_DYNSYM))
        if (symbol.st_shndx == SHN_UNDEF &&
            names_function(file.pattern, demangle(std::string(name))))
            reject(cause, "it calls one in a library: name that, as in uprobe:libc:malloc");
    std::set<std::string> names;
    for (const Match& match : program.named) {
        const std::string name = bare_name(match.name);
        if (name.starts_with(file.pattern + "."))
            reject(cause,
                   fmt::format("the compiler kept only {}, whose arguments may differ", name));
        names.insert(name);
    }
    const bool stripped = !program.debug && file.elf.section(".symtab") == nullptr;
    reject(cause, suggest(file.pattern, std::vector(names.begin(), names.end()),
                          fmt::format("{}; khist list uprobe:{} shows those that it has",
                                      stripped ? "it is stripped, so install its debug symbols"
                                               : "it may have been inlined",
                                      file.name)));
}

std::vector<Match> match_address(const Program& program, const TypedAddress& typed) {
    const UserFile& file = program.file;
    std::set<uint64_t> addresses;
    if (typed.symbol.empty())
        addresses.insert(typed.number);
    for (const Match& match :
         typed.symbol.empty() ? std::vector<Match>{} : program.matching(typed.symbol)) {
        if (typed.number >= std::max<uint64_t>(match.function->size, 1))
            reject(fmt::format("{} is only {} bytes long", match.name, match.function->size),
                   fmt::format("use uprobe:{}:{}", file.name, typed.symbol));
        addresses.insert(match.function->address + typed.number);
    }
    std::vector<Match> found;
    for (const uint64_t address : addresses) {
        const Extent whole = check_instruction_at(file, program.code, address);
        const auto aliases = program.functions.holding(address);
        const std::string& path = file.location.inside;
        const Function& function =
            !aliases.empty()
                ? aliases.front()
                : program.unnamed.emplace_back(Function{
                      whole.start, whole.end - whole.start,
                      fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), whole.start)});
        Match& match = found.emplace_back(
            Match{&function, demangle(function.symbol), address - function.address});
        // A part that the compiler has split off a function begins with that one's frame.
        match.is_inside = match.offset != 0 || is_cold_part(function.symbol) ||
                          (aliases.empty() && program.code.has_frame_at(address) != false);
        if (match.offset != 0)
            match.name = fmt::format("{}+{}", bare_name(match.name), match.offset);
    }
    return found;
}

/// Moves the probes of Go functions past their stack checks, which a call may pass twice.
void adapt_to_go(std::vector<Match>& matches, const UserFile& file) {
    const unsigned machine = file.elf.header().e_machine;
    const std::vector<Function> table = go_functions(file.elf);
    if (table.empty() || !can_decode(machine))
        fail(file.name + " is a Go program, and " +
                 (table.empty() ? "older than Go 1.18"
                                : "this khist was built without KHIST_X86_DECODER"),
             "measure its system calls, or sample it with profile:99 --by ustack");
    for (Match& match : matches) {
        const Function& function = *match.function;
        match.is_go = function.address >= table.front().address &&
                      function.address <= table.back().address; // The rest is C.
        if (match.is_go && !match.is_inside)
            match.offset =
                go_stack_check_length(machine, file.elf.code(function.address, function.size));
    }
}

void drop_indirect(std::vector<Match>& matches, const UserFile& file) {
    // A name's older versions go with it: today's programs would not be counted through those.
    std::set<std::string> indirect;
    for (const Match& match : matches)
        if (match.function->indirect)
            indirect.insert(match.name);
    std::erase_if(matches, [&](const Match& match) { return indirect.contains(match.name); });
    if (matches.empty())
        fail(fmt::format("{} is an indirect function: its code is chosen when a program starts",
                         *indirect.begin()),
             fmt::format("with the debug symbols of {0} installed, probe the versions that khist "
                         "list 'uprobe:{0}:*{1}_*' shows",
                         file.name, *indirect.begin()));
    if (!indirect.empty())
        note("left out the indirect functions, whose code is chosen when a program starts: " +
             some_of(std::vector(indirect.begin(), indirect.end())));
}

void drop_unfit_entries(std::vector<Match>& matches, const ElfFile& file) {
    // 6.12 does not. This is the oldest kernel that has been seen to.
    const bool kernel_knows_avx = kernel_is_at_least(7, 3);
    std::vector<std::string> obstacles;
    std::erase_if(matches, [&](const Match& match) {
        const unsigned machine = file.header().e_machine;
        const auto code = file.code(match.function->address, match.function->size);
        const size_t offset = std::min<size_t>(match.offset, code.size());
        const std::string_view obstacle =
            match.is_inside ? instruction_obstacle(machine, code, offset, kernel_knows_avx)
                            : entry_obstacle(machine, code.subspan(offset), kernel_knows_avx);
        if (!obstacle.empty())
            obstacles.push_back(fmt::format("{} {}", bare_name(match.name), obstacle));
        return !obstacle.empty();
    });
    if (matches.empty())
        fail(some_of(obstacles), "probe its caller, or build it with -fpatchable-function-entry=1");
    if (!obstacles.empty())
        note("left out: " + some_of(obstacles));
}

/// One match for each address that can be probed.
std::vector<Match> choose_functions(const Program& program) {
    const UserFile& file = program.file;
    if (file.pattern.empty())
        reject(fmt::format("uprobe:{} names no function", file.name),
               fmt::format("write {}; khist list uprobe:{} shows them", uprobe_form, file.name));
    std::vector<Match> matches = program.matching(file.pattern);
    if (const auto typed = matches.empty() ? parse_address(file.pattern) : std::nullopt)
        matches = match_address(program, *typed);
    if (matches.empty())
        matches = program.listed();
    if (matches.empty())
        reject_unknown_function(program);
    drop_indirect(matches, file);
    const auto aliases = [](const Match& a, const Match& b) {
        return a.function->address == b.function->address;
    };
    matches.erase(std::unique(matches.begin(), matches.end(), aliases), matches.end());
    if (is_go_program(file.elf))
        adapt_to_go(matches, file);
    drop_unfit_entries(matches, file.elf);
    return matches;
}

/// What all the functions declare, or else the whole register.
Declared agreed(const std::vector<std::optional<Declared>>& declarations, IntType otherwise) {
    std::optional<Declared> common = declarations.front();
    for (const std::optional<Declared>& declared : declarations) {
        if (!declared || !common || declared->type != common->type)
            return {otherwise, short_type_name(otherwise)};
        if (declared->parameter != common->parameter)
            common->parameter.clear();
        if (declared->name != common->name)
            common = {common->type, short_type_name(common->type), common->parameter};
    }
    return common.value_or(Declared{});
}

/// What the types of fields need, for as long as anything refers to one.
struct Types {
    std::shared_ptr<const Program> program;
    Signatures signatures{program->debug ? *program->debug : program->file.elf};
};

void add_typed_fields(Call& call, const std::shared_ptr<const Program>& program,
                      const std::vector<Match>& matches) {
    const auto types = std::make_shared<Types>(Types{program});
    Signatures& signatures = types->signatures;
    const auto typed = [&](Field field, const Declared& declared) {
        field.points_to_user = true;
        return with_declared_type(std::move(field), c_type_of(declared.die, types));
    };
    std::vector<std::vector<std::optional<Declared>>> arguments(register_arguments);
    std::vector<std::optional<Declared>> results;
    bool lacks_result = true;
    for (const Match& match : matches) {
        // A clone, such as parse.isra.0, does not keep to the declaration.
        const bool clone = match.function->symbol.find('.') != std::string::npos;
        const Signature signature =
            clone || match.is_inside ? Signature{} : signatures.at(match.function->address);
        for (size_t i = 0; i < register_arguments; ++i)
            arguments[i].push_back(i < signature.arguments.size()
                                       ? std::optional(signature.arguments[i])
                                       : std::nullopt);
        results.push_back(signature.result);
        lacks_result &= signature.lacks_result;
    }
    // Go's assembly functions take their arguments on the stack.
    const bool has_registers = std::none_of(matches.begin(), matches.end(), [](const Match& match) {
        return match.function->symbol.ends_with(".abi0");
    });
    for (uint32_t i = 0; has_registers && i < register_arguments; ++i) {
        const Declared argument = agreed(arguments[i], {8, false});
        Field field =
            typed(argument_field(argument.parameter, i, argument.type, argument.name), argument);
        // The task's keys keep their names, and argN is still there.
        if (!field.name.empty() &&
            !is_one_of(field.name, "arg[0-9] ret func frame comm pid tid cpu uid cgroup caller"))
            call.entry.fields.push_back(field);
        field.name = fmt::format("arg{}", i);
        call.entry.fields.push_back(std::move(field));
    }
    if (const Declared result = agreed(results, {8, true}); !lacks_result)
        call.exit.fields.push_back(typed(result_field(result.type, result.name), result));
}

struct Exits {
    std::vector<Match> measured;
    std::vector<ReturnProbes> probes;   ///< For each of those.
    std::vector<std::string> obstacles; ///< For each of the others.
};

Exits plan_exits(const Program& program, const std::vector<Match>& matches) {
    ReturnPlanner planner(program.file.elf, program.functions, program.code,
                          !seccomp_sees_return_probes());
    Exits exits;
    for (const Match& match : matches) {
        ReturnProbes probes = match.is_inside
                                  ? ReturnProbes{.obstacle = "is not a function's entry"}
                                  : planner.plan(match.function->address);
        if (probes.obstacle.empty()) {
            exits.measured.push_back(match);
            exits.probes.push_back(std::move(probes));
        } else {
            exits.obstacles.push_back(bare_name(match.name) + " " + probes.obstacle);
        }
    }
    return exits;
}

void note_early_ends(const Exits& exits) {
    std::vector<std::string> names;
    for (size_t i = 0; i < exits.probes.size(); ++i)
        if (const auto& places = exits.probes[i].places; !std::all_of(
                places.begin(), places.end(), std::mem_fn(&ReturnProbes::Place::has_result)))
            names.push_back(bare_name(exits.measured[i].name));
    if (!names.empty())
        note(
            "a call that leaves by a jump through a pointer, or into another library, ends at that "
            "jump: " +
            some_of(names));
}

std::vector<Site> entry_sites(const Program& program, const std::vector<Match>& matches) {
    std::vector<uint64_t> addresses(matches.size());
    std::transform(matches.begin(), matches.end(), addresses.begin(), std::mem_fn(&Match::address));
    const auto preludes =
        find_preludes(program.file.elf, program.functions, program.code, addresses);
    std::vector<Site> sites;
    for (size_t i = 0; i < matches.size(); ++i) {
        Site& site = sites.emplace_back(site_at(program.file.elf, matches[i].name, addresses[i]));
        site.is_inside_function = matches[i].is_inside;
        site.has_go_arguments = matches[i].is_go;
        if (const auto& prelude = preludes[i]; prelude && !site.is_inside_function)
            site.shortcut = {prelude->length, prelude->frame_size, prelude->changed_registers,
                             prelude->writes_memory};
    }
    return sites;
}

} // namespace

Call find_user_call(const SourceName& source, pid_t pid, bool with_exit) {
    const auto shared = std::make_shared<const Program>(source, pid);
    const Program& program = *shared;
    std::vector<Match> matches = choose_functions(program);
    if (with_exit && is_go_program(program.file.elf))
        fail(program.file.name + " is a Go program, which a return probe would crash",
             fmt::format("count its calls, as in: khist '{}' --by func 10", source.text));
    const Exits exits = with_exit ? plan_exits(program, matches) : Exits{};
    note_early_ends(exits);
    if (!exits.measured.empty() && !exits.obstacles.empty()) {
        note("left out: " + some_of(exits.obstacles));
        matches = exits.measured;
    }

    const std::string& path = program.file.location.path;
    Call call{.entry = {.kind = Event::Kind::uprobe_entry, .name = source.text, .file = path},
              .exit = {.kind = Event::Kind::uprobe_exit, .name = source.text, .file = path},
              .nests = true};
    call.entry.sites = entry_sites(program, matches);
    const Field func = number_sites(call.entry.sites);
    add_exit_sites(call, program.file.elf, exits.probes);
    const std::vector<Site>& ends = call.exit.sites;
    // No exception passes a function that a return probe is safe in.
    if (!std::all_of(ends.begin(), ends.end(), std::mem_fn(&Site::hijacks_return)))
        call.exit.landing = find_landing(program.file, program.functions, pid);

    add_typed_fields(call, shared, matches);
    for (Field& result : call.exit.fields)
        result.may_fail = !std::all_of(ends.begin(), ends.end(), std::mem_fn(&Site::has_result));
    for (Event* event : {&call.entry, &call.exit})
        event->fields.insert(event->fields.end(), {func, frame_field()});
    return call;
}

void explain_no_exit(const SourceName& source, pid_t pid) {
    const Program program(source, pid);
    const std::vector<Match> matches = choose_functions(program);
    fail("cannot probe the return: " + some_of(plan_exits(program, matches).obstacles),
         matches.front().is_inside
             ? fmt::format("count how often it is passed, with: khist '{}' 10", source.text)
             : "probe the function that it calls, or its caller; or build it with "
               "-fno-optimize-sibling-calls");
}

std::vector<std::string> list_functions(const SourceName& pattern, pid_t pid) {
    const Program program(pattern, pid);
    const UserFile& file = program.file;
    std::vector<std::string> sources;
    for (const Match& match : file.pattern.empty() ? program.named : program.matching(file.pattern))
        sources.push_back(fmt::format("uprobe:{}:{}", file.name, match.name));
    return sources;
}

} // namespace khist
