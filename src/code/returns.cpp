#include "code/returns.hpp"

#include <algorithm>
#include <set>

namespace khist {
namespace {

using Risk = ReturnPlanner::Risk;

/// How many functions one is followed through.
constexpr size_t most_tail_calls = 64;

// Each list has a blank on both sides of every name. Leading underscores are left out.

/// These use their own return address, return twice, or have no caller. Their callers are safe.
constexpr std::string_view own_return_users =
    " setjmp sigsetjmp sigjmp_save getcontext vfork clone clone3 dlsym dlvsym mcount fentry__ start"
    " start_context restore_rt dl_runtime_resolve_xsavec dl_runtime_resolve_xsave ";

/// These unwind or switch the stack.
constexpr std::string_view stack_changers =
    " swapcontext setcontext jump_fcontext ontop_fcontext backtrace cxa_throw cxa_rethrow"
    " Unwind_RaiseException Unwind_Resume Unwind_Resume_or_Rethrow Unwind_ForcedUnwind"
    " Unwind_Backtrace ";

/// The functions of the C library that run the program's code, which may throw.
constexpr std::string_view callback_runners =
    " qsort qsort_r bsearch lfind lsearch tsearch tfind tdelete twalk twalk_r tdestroy ftw ftw64"
    " nftw nftw64 scandir scandir64 scandirat scandirat64 glob glob64 pthread_once call_once"
    " dl_iterate_phdr dlopen dlmopen dlclose argp_parse exit libc_start_main libc_start_call_main"
    " start_thread msort_with_tmp pthread_once_slow pthread_exit thrd_exit ";

/// Where threads usually wait when they are cancelled.
constexpr std::string_view cancellation_points =
    " accept accept4 clock_nanosleep connect epoll_pwait epoll_wait fgets fread getline msgrcv"
    " nanosleep pause poll ppoll pread pread64 pselect pthread_cond_clockwait"
    " pthread_cond_timedwait pthread_cond_wait pthread_join pthread_testcancel read readv recv"
    " recvfrom recvmmsg recvmsg select sem_timedwait sem_wait send sendmsg sendto sigsuspend"
    " sigtimedwait sigwait sigwaitinfo sleep usleep wait wait4 waitid waitpid write writev ";

bool listed(std::string_view list, std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    return list.find(" " + std::string(name.substr(0, name.find('.'))) + " ") != std::string::npos;
}

Risk risk_of_known(std::string_view name) {
    if (listed(stack_changers, name) || listed(callback_runners, name))
        return Risk::real;
    return listed(cancellation_points, name) ? Risk::slight : Risk::none;
}

/// A program, not a library, that neither catches, throws nor switches stacks.
bool is_plain_c_program(const ElfFile& file) {
    const bool program = file.header().e_type == ET_EXEC || file.section(".interp") != nullptr;
    if (!program || !file.library_names(DT_SONAME).empty() ||
        file.section(".gcc_except_table") != nullptr)
        return false;
    const std::vector<ElfFile::Entry> symbols = file.symbols(SHT_DYNSYM);
    return std::none_of(symbols.begin(), symbols.end(), [](const ElfFile::Entry& entry) {
        return entry.name.starts_with("_Z") || listed(stack_changers, entry.name);
    });
}

bool is_c_library(std::string_view name) {
    return name.starts_with("libc.") || name.starts_with("libm.so") ||
           name.starts_with("libpthread.so");
}

Risk highest_risk_in(const ElfFile& file) {
    const std::vector<std::string_view> own = file.library_names(DT_SONAME);
    if (std::any_of(own.begin(), own.end(), is_c_library))
        return Risk::none;
    if (!is_plain_c_program(file))
        return Risk::real;
    const std::vector<std::string_view> needed = file.library_names(DT_NEEDED);
    return std::all_of(needed.begin(), needed.end(), is_c_library) ? Risk::none : Risk::slight;
}

} // namespace

ReturnPlanner::ReturnPlanner(const ElfFile& file, const FunctionTable& functions, CodeMap& code,
                             bool kernel_is_safe)
    : file_(file), functions_(functions), code_(code), kernel_is_safe_(kernel_is_safe),
      ceiling_(highest_risk_in(file)) {}

Risk ReturnPlanner::risk_by_name(uint64_t address) const {
    Risk risk = address == file_.header().e_entry ? Risk::real : Risk::none;
    for (const Function& alias : functions_.holding(address))
        risk = std::max(risk, listed(own_return_users, alias.symbol) ? Risk::real
                                                                     : risk_of_known(alias.symbol));
    return risk;
}

Risk ReturnPlanner::risk_by_callees(uint64_t address) {
    constexpr size_t most_followed = 500;
    Risk risk = Risk::none;
    std::set<uint64_t> seen = {address};
    for (std::vector<uint64_t> ahead = {address}; !ahead.empty() && risk != Risk::real;) {
        const uint64_t next = ahead.back();
        ahead.pop_back();
        const Body& body = code_.body(next);
        if (!body.decoded || body.calls_unknown || seen.size() > most_followed)
            return Risk::real;
        for (const Function& alias : functions_.holding(next))
            risk = std::max(risk, risk_of_known(alias.symbol));
        for (const Import& import : body.imports)
            risk = std::max(risk, import.from_glibc ? risk_of_known(import.name) : Risk::real);
        for (const uint64_t callee : body.callees)
            if (seen.insert(callee).second)
                ahead.push_back(callee);
    }
    return risk;
}

Risk ReturnPlanner::risk_of(uint64_t address) {
    const Risk risk = kernel_is_safe_ ? risk_by_name(address) : Risk::real;
    return risk < ceiling_ ? std::max(risk, std::min(ceiling_, risk_by_callees(address))) : risk;
}

bool ReturnPlanner::may_hijack(const Callee& callee) {
    // What holds for most of the file says nothing here, since the caller is an exception to it.
    if (callee.address)
        return kernel_is_safe_ && risk_by_name(*callee.address) == Risk::none &&
               risk_by_callees(*callee.address) == Risk::none;
    return kernel_is_safe_ && callee.import && callee.import->from_glibc &&
           risk_of_known(callee.import->name) == Risk::none &&
           !listed(own_return_users, callee.import->name);
}

std::optional<ReturnProbes> ReturnPlanner::follow(uint64_t address) {
    ReturnProbes probes;
    std::set<uint64_t> seen = {address};
    for (std::vector<uint64_t> ahead = {address}; !ahead.empty();) {
        const Body& body = code_.body(ahead.back());
        ahead.pop_back();
        for (const uint64_t instruction : body.returns)
            probes.places.push_back({instruction});
        for (const auto& [jump, callee] : body.tail_calls) {
            if (code_.has_frame_at(jump.address) != false)
                return std::nullopt;
            // At the jump, the return address is on top of the stack as it is at an entry.
            const bool hijacks = may_hijack(callee);
            if (callee.address && (jump.is_conditional || !hijacks)) {
                if (!code_.body(*callee.address).decoded || seen.size() > most_tail_calls)
                    return std::nullopt;
                if (seen.insert(*callee.address).second)
                    ahead.push_back(*callee.address);
                probes.is_shared = true;
                continue;
            }
            // Only the calls that take a conditional jump reach its linkage stub.
            probes.places.push_back(
                {jump.is_conditional ? jump.target.value_or(0) : jump.address, hijacks, hijacks});
            probes.is_shared = probes.is_shared || jump.is_conditional;
        }
    }
    return probes;
}

bool ReturnPlanner::reenters(uint64_t address) {
    std::set<uint64_t> seen;
    for (std::vector<uint64_t> ahead = {address};
         !ahead.empty() && seen.size() <= most_tail_calls;) {
        const Body& body = code_.body(ahead.back());
        ahead.pop_back();
        for (const TailCall& call : body.tail_calls)
            if (call.callee.address && seen.insert(*call.callee.address).second)
                ahead.push_back(*call.callee.address);
    }
    return seen.contains(address);
}

ReturnProbes ReturnPlanner::plan(uint64_t address) {
    ReturnProbes probes = place_probes(address);
    probes.reenters = reenters(address);
    return probes;
}

ReturnProbes ReturnPlanner::place_probes(uint64_t address) {
    const Risk risk = risk_of(address);
    if (risk == Risk::none)
        return {{{address, true}}};

    const Body& body = code_.body(address);
    const auto probes = body.decoded && (risk == Risk::real || body.tail_calls.empty())
                            ? follow(address)
                            : std::nullopt;
    // A function that is one instruction would have its two probes in no certain order.
    const auto is_entry = [&](const ReturnProbes::Place& place) {
        return place.address == address && !place.hijacks;
    };
    if (probes && !probes->places.empty() &&
        std::none_of(probes->places.begin(), probes->places.end(), is_entry))
        return *probes;
    if (risk == Risk::slight)
        return {{{address, true}}};
    if (probes && probes->places.empty())
        return {.obstacle = "never returns"};
    const std::string harm =
        kernel_is_safe_
            ? "could crash under a return probe, and "
            : "could crash under a return probe, which this kernel lets seccomp refuse, and ";
    if (!body.tail_calls.empty())
        return {.obstacle = harm + "leaves by a tail call that cannot be followed"};
    return {.obstacle = harm + (can_decode(file_.header().e_machine)
                                    ? "its return instructions cannot be found"
                                    : "this khist was built without KHIST_X86_DECODER")};
}

} // namespace khist
