#include "collect/specialise/specialise.hpp"

#include <algorithm>
#include <map>

#include "bpf/config.h"
#include "collect/specialise/registers.hpp"
#include "collect/specialise/spills.hpp"

namespace khist {
namespace {

constexpr size_t most_arguments = 5;

bool calls_function(const bpf_insn& code) {
    return code.code == (BPF_JMP | BPF_CALL) && code.src_reg == BPF_PSEUDO_CALL;
}

/// Too many would do no harm, but for the instructions that set them.
size_t helper_arity(int helper) {
    switch (helper) {
    case BPF_FUNC_ktime_get_ns:
    case BPF_FUNC_get_smp_processor_id:
    case BPF_FUNC_get_current_pid_tgid:
    case BPF_FUNC_get_current_task_btf:
        return 0;
    case BPF_FUNC_get_attach_cookie:
        return 1;
    case BPF_FUNC_map_lookup_elem:
    case KHIST_CAST_CALL:
        return 2;
    case BPF_FUNC_probe_read_kernel:
        return 3;
    default:
        return most_arguments;
    }
}

/// The last argument that a function may read.
size_t function_arity(const std::vector<bpf_insn>& code) {
    const Function function = decode_function(code);
    const DataFlow flow(function, [](const bpf_insn& call) {
        return calls_function(call) ? most_arguments : helper_arity(call.imm);
    });
    const Places needed = flow.live_places(function).front();
    size_t arity = most_arguments;
    while (arity > 0 && !needed[arity])
        --arity;
    return arity;
}

/// The code of each function, in which a call's immediate is the number of the function called.
std::vector<std::vector<bpf_insn>> split_functions(const LinkedProgram& program) {
    std::map<size_t, int> numbers;
    for (const bpf_func_info& function : program.functions)
        numbers.emplace(function.insn_off, numbers.size());
    std::vector<std::vector<bpf_insn>> functions;
    for (size_t at = 0; at < program.code.size(); ++at) {
        if (numbers.contains(at))
            functions.emplace_back();
        bpf_insn& code = functions.back().emplace_back(program.code[at]);
        if (calls_function(code))
            code.imm = numbers.at(at + 1 + static_cast<size_t>(code.imm));
    }
    return functions;
}

/// Links the main function and those that it leads to.
LinkedProgram link_functions(const std::vector<std::vector<bpf_insn>>& functions,
                             const std::vector<bpf_func_info>& types) {
    LinkedProgram linked;
    std::map<size_t, size_t> positions;
    const auto position_of = [&](size_t number) {
        const auto [position, is_new] = positions.emplace(number, linked.code.size());
        if (is_new) {
            linked.functions.push_back(
                {static_cast<__u32>(position->second), types[number].type_id});
            linked.code.insert(linked.code.end(), functions[number].begin(),
                               functions[number].end());
        }
        return position->second;
    };
    for (size_t at = position_of(0); at < linked.code.size(); ++at) {
        if (calls_function(linked.code[at])) {
            const size_t callee = position_of(static_cast<size_t>(linked.code[at].imm));
            linked.code[at].imm = static_cast<int32_t>(callee - at - 1);
        }
    }
    return linked;
}

} // namespace

LinkedProgram specialise(const LinkedProgram& program, const Constants& constants, Passes passes) {
    if (passes == Passes::none)
        return program;
    auto functions = split_functions(program);
    const Function main = decode_function(functions.front());
    std::vector<size_t> arities(functions.size());
    std::transform(functions.begin() + 1, functions.end(), arities.begin() + 1, function_arity);
    const DataFlow flow(main, [&](const bpf_insn& call) {
        return calls_function(call) ? arities[static_cast<size_t>(call.imm)]
                                    : helper_arity(call.imm);
    });
    auto evaluated = evaluate_function(widen_spills(main, flow), flow, constants);
    if (evaluated && passes == Passes::registers)
        allocate_registers(*evaluated, flow);
    if (evaluated)
        pack_spills(*evaluated, flow);
    auto code = evaluated ? encode_function(*evaluated) : std::nullopt;
    if (!code)
        return program;
    functions.front() = std::move(*code);
    return link_functions(functions, program.functions);
}

} // namespace khist
