#include "collect/bpf/program.hpp"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "collect/specialise/specialise.hpp"
#include "khist.skel.h"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

using Skeleton = std::unique_ptr<khist_bpf, void (*)(khist_bpf*)>;

int print_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

/// With no program to be loaded yet.
Skeleton open_skeleton(const SharedMaps& maps, const khist_config& config) {
    libbpf_set_print(secure_getenv("KHIST_VERIFIER_LOG") != nullptr ? print_libbpf : nullptr);
    Skeleton skeleton(khist_bpf__open(), khist_bpf__destroy);
    if (!skeleton)
        fail_system(errno, "cannot open khist's BPF program");
    std::memcpy(&skeleton->rodata->settings, &config, sizeof config);
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, skeleton->obj) bpf_program__set_autoload(program, false);
    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, skeleton->obj) {
        const auto shared = maps.find(bpf_map__name(map));
        if (shared && bpf_map__reuse_fd(map, *shared) != 0)
            fail_system(errno, "cannot share khist's counters");
    }
    return skeleton;
}

[[noreturn]] void fail_load(int code) {
    fail_if_locked_down();
    if (code == EPERM)
        fail("the kernel does not permit it", "that takes root, or CAP_BPF and CAP_PERFMON");
    if (code == E2BIG)
        fail("the request is too complex for the kernel's verifier", "shorten the filter");
    fail("the kernel's verifier turned the program down",
         "try another --attach, and report it with the output of KHIST_VERIFIER_LOG=1");
}

bool loads_address(const bpf_insn& code, unsigned of) {
    return code.code == (BPF_LD | BPF_DW) && code.src_reg == of;
}

/// The read-only data is the only map whose contents the program names. While an object is being
/// loaded, not every libbpf tells the descriptors of the maps that it has made.
int descriptor_of_constants(const std::vector<bpf_insn>& code) {
    for (const bpf_insn& load : code)
        if (loads_address(load, BPF_PSEUDO_MAP_VALUE))
            return load.imm;
    return -1;
}

/// See khist_sole_entry().
void address_sole_entries(std::vector<bpf_insn>& code, const khist_bpf& skeleton,
                          const SharedMaps& maps) {
    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, skeleton.obj) {
        if (!maps.is_sole_entry(bpf_map__name(map)))
            continue;
        for (bpf_insn& load : code)
            if (loads_address(load, BPF_PSEUDO_MAP_FD) && load.imm == bpf_map__fd(map))
                load.src_reg = BPF_PSEUDO_MAP_VALUE;
    }
}

/// See KHIST_TO_STRUCT. libbpf would read the kernel's BTF again to find the function.
void link_casts(std::vector<bpf_insn>& code, const khist_probe& probe) {
    const auto* cast =
        std::find_if(std::begin(probe.ops), std::end(probe.ops), [](const khist_op& op) {
            return op.code == KHIST_OP_DERIVE && op.kind == KHIST_TO_STRUCT;
        });
    for (bpf_insn& call : code)
        if (cast != std::end(probe.ops) && call.code == (BPF_JMP | BPF_CALL) && call.src_reg == 0 &&
            call.imm == KHIST_CAST_CALL) {
            call.src_reg = BPF_PSEUDO_KFUNC_CALL;
            call.imm = static_cast<int32_t>(cast->at);
        }
}

/// From Linux 6.13 a program with a large frame keeps it in memory of the CPU's, and not on the
/// task's stack. A uprobe's program can be preempted, and the next task's event then overwrites
/// that frame. The kernel spares programs with a tail call, so this adds one that is never reached.
void keep_frame_on_task_stack(LinkedProgram& program) {
    constexpr std::array<bpf_insn, 3> unreached{
        {{.code = BPF_ALU64 | BPF_MOV},
         {.code = BPF_JMP | BPF_JEQ, .off = 1},
         {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call}}};
    program.code.insert(program.code.begin(), unreached.begin(), unreached.end());
    for (bpf_func_info& function : std::span(program.functions).subspan(1))
        function.insn_off += unreached.size();
}

/// For tests and for measuring, KHIST_SPECIALISE can leave passes out.
Passes chosen_passes() {
    const char* chosen = std::getenv("KHIST_SPECIALISE");
    const std::string_view name = chosen != nullptr ? chosen : "";
    return name == "none"         ? Passes::none
           : name == "evaluation" ? Passes::evaluation
                                  : Passes::registers;
}

/// While this lives, libbpf takes the section "any_hook" for a program of the hook's type, and
/// calls back between linking the program and loading it.
class Loader {
public:
    Loader(const Target& target, const Skeleton& skeleton, const SharedMaps& maps)
        : target_(target), skeleton_(skeleton), maps_(maps) {
        // libbpf 1.1 frees its list of handlers twice once that list has been empty.
        [[maybe_unused]] static const int kept =
            libbpf_register_prog_handler("no_hook", BPF_PROG_TYPE_UNSPEC, {}, nullptr);
        const libbpf_prog_handler_opts options{.sz = sizeof options,
                                               .cookie = reinterpret_cast<long>(this),
                                               .prog_prepare_load_fn = on_load};
        const ProgramType type = program_type(target);
        handler_ = libbpf_register_prog_handler("any_hook", type.program, type.attach, &options);
        if (handler_ < 0)
            fail_system(-handler_, "cannot prepare khist's BPF program");
    }
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    ~Loader() { libbpf_unregister_prog_handler(handler_); }

    void load() {
        const int result = khist_bpf__load(skeleton_.get());
        if (failure_)
            std::rethrow_exception(failure_);
        if (result != 0)
            fail_load(-result);
    }

private:
    static int on_load(bpf_program* program, bpf_prog_load_opts* options, long self) {
        auto& loader = *reinterpret_cast<Loader*>(self); // NOLINT(performance-no-int-to-ptr)
        try {
            return loader.prepare(*program, *options);
        } catch (...) {
            loader.failure_ = std::current_exception();
            return -ECANCELED;
        }
    }

    int prepare(bpf_program& program, bpf_prog_load_opts& options) {
        options.attach_prog_fd = 0;
        options.attach_btf_id = is_typed(target_.hook) ? static_cast<__u32>(target_.id) : 0;
        if (options.func_info_cnt == 0) // A kernel this old will refuse the program anyway.
            return 0;
        const bpf_insn* code = bpf_program__insns(&program);
        const auto* functions = static_cast<const bpf_func_info*>(options.func_info);
        program_ = {{code, code + bpf_program__insn_cnt(&program)},
                    {functions, functions + options.func_info_cnt}};
        program_ = specialise(program_,
                              {descriptor_of_constants(program_.code),
                               {reinterpret_cast<const std::byte*>(skeleton_->rodata),
                                bpf_map__value_size(skeleton_->maps.rodata)}},
                              chosen_passes());
        address_sole_entries(program_.code, *skeleton_, maps_);
        link_casts(program_.code, skeleton_->rodata->settings.probe);
        if (target_.hook == Hook::uprobe || target_.hook == Hook::usdt)
            keep_frame_on_task_stack(program_);
        options.func_info = program_.functions.data();
        options.func_info_cnt = static_cast<__u32>(program_.functions.size());
        options.line_info_cnt = 0;
        return bpf_program__set_insns(&program, program_.code.data(), program_.code.size());
    }

    const Target& target_;
    const Skeleton& skeleton_;
    const SharedMaps& maps_;
    int handler_ = -1;
    LinkedProgram program_;
    std::exception_ptr failure_;
};

} // namespace

Program::Program(const ProgramSpec& spec, const SharedMaps& maps)
    : skeleton_(nullptr, khist_bpf__destroy), target_(spec.target) {
    const Target& target = spec.target;
    // Many kernels refuse this hook, and an empty program finds that out sooner.
    if (target.hook == Hook::fentry && !load_empty_program(program_type(target), target.id))
        fail(errno == EPERM ? "the kernel does not permit it"
                            : "the kernel cannot hook this function so");
    Loader loader(target, skeleton_, maps);
    skeleton_ = open_skeleton(maps, *spec.config);
    const auto& all = skeleton_->progs;
    const std::array functions{all.khist, all.khist_fork, all.khist_exec, all.khist_observe,
                               all.khist_idle};
    bpf_program* program = functions.at(static_cast<size_t>(spec.function));
    // libbpf would read the kernel's BTF again to find the target, unless that is in a program.
    if (is_typed(target.hook))
        bpf_program__set_attach_target(program, maps.alarms(), nullptr);
    bpf_program__set_autoload(program, true);
    loader.load();
    const __u32 first = 0;
    const int itself = bpf_program__fd(program);
    if (spec.config->probe.sweep != KHIST_OWN_CALL &&
        bpf_map_update_elem(bpf_map__fd(skeleton_->maps.khist_itself), &first, &itself, 0) != 0)
        fail_system(errno, "cannot prepare khist's BPF program");
    program_ = program;
    set_attached(true);
    // Before Linux 5.19, a process that has given up its capabilities may not call bpf() at all.
    if (spec.counts_its_misses)
        statistics_ =
            Descriptor(open(fmt::format("/proc/self/fdinfo/{}", bpf_program__fd(program)).c_str(),
                            O_RDONLY | O_CLOEXEC));
    if (spec.counts_its_misses && !statistics_)
        fail_system(errno, "cannot read /proc/self/fdinfo", "mount proc on /proc");
}

void Program::set_attached(bool attached) {
    { const Links former = std::exchange(links_, {}); }
    if (attached)
        attach_program(*program_, target_, links_);
}

uint64_t Program::misses() const {
    if (!statistics_)
        return 0;
    const auto text = read_from_start(statistics_);
    if (!text)
        fail_system(errno, "cannot ask the kernel how many events it skipped");
    constexpr std::string_view label = "recursion_misses:";
    const size_t at = text->find(label);
    uint64_t total = at == std::string::npos ? 0 : std::stoull(text->substr(at + label.size()));
    for (const auto& definition : links_.definitions)
        total += definition->misses();
    return total;
}

Question::Question(Function function, const SharedMaps& maps, const khist_config& config)
    : skeleton_(open_skeleton(maps, config)),
      program_(function == Function::identify ? skeleton_->progs.khist_identify
                                              : skeleton_->progs.khist_name_address) {
    bpf_program__set_autoload(program_, true);
    if (const int result = khist_bpf__load(skeleton_.get()); result != 0)
        fail_load(-result);
}

uint32_t Question::ask(uint64_t argument) const {
    bpf_test_run_opts run{.sz = sizeof run, .ctx_in = &argument, .ctx_size_in = sizeof argument};
    if (bpf_prog_test_run_opts(bpf_program__fd(program_), &run) != 0)
        fail_system(errno, "cannot run khist's BPF program");
    return run.retval;
}

} // namespace khist
