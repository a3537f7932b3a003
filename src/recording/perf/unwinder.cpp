#include "recording/perf/unwinder.hpp"

#include <elfutils/libdwfl.h>

#include <array>
#include <bit>
#include <numeric>
#include <set>

namespace khist::perf_data {

struct Registers {
    std::vector<Dwarf_Word> values; ///< By their numbers in DWARF.
    uint64_t sp = 0, pc = 0;
};

namespace {

/// perf numbers them as asm/perf_regs.h does, and a sample has those that its event asks for.
Registers registers_of(const Sample& sample, const std::string& machine) {
    const auto value_of = [&](unsigned number) -> uint64_t {
        const uint64_t mask = sample.attribute->user_registers, bit = uint64_t{1} << number;
        const auto place = static_cast<size_t>(std::popcount(mask & (bit - 1)));
        return (mask & bit) != 0 ? load_integer(&sample.registers[place * 8], 8, false) : 0;
    };
    const bool is_x86 = machine == "x86_64";
    std::vector<unsigned> order{0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
    if (!is_x86) {
        order.resize(32);
        std::iota(order.begin(), order.end(), 0);
    }
    Registers found{
        {order.begin(), order.end()}, value_of(is_x86 ? 7 : 31), value_of(is_x86 ? 8 : 32)};
    std::transform(order.begin(), order.end(), found.values.begin(), value_of);
    return found;
}

// libdw is given every file, and is to search for none: that could reach the network.
constexpr Dwfl_Callbacks no_searches{.find_debuginfo = [](Dwfl_Module*, void**, const char*,
                                                          Dwarf_Addr, const char*, const char*,
                                                          GElf_Word, char**) { return -1; }};

} // namespace

/// One address space, as libdw has it.
class Unwinder::Walker {
public:
    /// `locate` gives the file at an address, and the offset in it. The path may be empty.
    using Locate = std::function<std::pair<std::string, uint64_t>(uint64_t address)>;

    void walk(const Registers& registers, std::string_view copy, const Locate& locate,
              std::vector<uint64_t>& frames) {
        registers_ = &registers;
        copy_ = copy;
        locate_ = &locate;
        frames_ = &frames;
        is_cut_ = false;
        add_file_at(registers.pc);
        // libdw learns the kind of machine from the first file.
        is_attached_ =
            is_attached_ || (session_ && !files_.empty() &&
                             dwfl_attach_state(session_.get(), nullptr, 1, &callbacks, this));
        if (is_attached_)
            dwfl_getthread_frames(session_.get(), 1, take_frame, this);
        if (failure_)
            std::rethrow_exception(std::exchange(failure_, {}));
        if (frames.empty())
            frames.push_back(registers.pc);
        if (is_cut_)
            frames.push_back(cut_mark);
    }

private:
    void add_file_at(uint64_t address) {
        const auto [path, offset] = (*locate_)(address);
        if (path.empty() || !session_ || !files_.emplace(path, address - offset).second)
            return;
        const std::optional<ElfFile> file = ElfFile::open(open_regular(path));
        const auto linked = file ? file->segments().address_at(offset) : std::nullopt;
        if (!linked)
            return;
        dwfl_report_begin_add(session_.get());
        dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, address - *linked, true);
        dwfl_report_end(session_.get(), nullptr, nullptr);
    }

    static int take_frame(Dwfl_Frame* frame, void* argument) {
        constexpr size_t deepest = 1024;
        Walker& self = *static_cast<Walker*>(argument);
        Dwarf_Addr pc = 0;
        bool is_exact = false; // Else it is a return address.
        if (!dwfl_frame_pc(frame, &pc, nullptr) || pc == 0)
            return DWARF_CB_ABORT;
        try {
            // Telling whether a frame is exact already takes its file's unwind information.
            self.add_file_at(pc - (self.frames_->empty() ? 0 : 1));
            dwfl_frame_pc(frame, &pc, &is_exact);
            self.frames_->push_back(pc + (is_exact && !self.frames_->empty() ? 1 : 0));
        } catch (...) {
            self.failure_ = std::current_exception();
        }
        self.is_cut_ |= self.frames_->size() == deepest;
        return self.failure_ || self.frames_->size() == deepest ? DWARF_CB_ABORT : DWARF_CB_OK;
    }

    static bool read_memory(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word,
                            void* argument) {
        constexpr uint64_t largest_frame = 8 << 20;
        Walker& self = *static_cast<Walker*>(argument);
        const uint64_t at = address - self.registers_->sp;
        if (at >= self.copy_.size() || self.copy_.size() - at < sizeof *word) {
            self.is_cut_ |= at < largest_frame;
            return false;
        }
        *word = load_integer(&self.copy_[at], sizeof *word, false);
        return true;
    }

    static bool set_registers(Dwfl_Thread* thread, void* argument) {
        const Registers& registers = *static_cast<Walker*>(argument)->registers_;
        dwfl_thread_state_register_pc(thread, registers.pc);
        return dwfl_thread_state_registers(
            thread, 0, static_cast<unsigned>(registers.values.size()), registers.values.data());
    }

    static pid_t only_thread(Dwfl* /*session*/, void* argument, void** thread_argument) {
        return std::exchange(*thread_argument, argument) == nullptr ? 1 : 0;
    }

    static constexpr Dwfl_Thread_Callbacks callbacks{.next_thread = only_thread,
                                                     .memory_read = read_memory,
                                                     .set_initial_registers = set_registers};

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&no_searches), dwfl_end};
    std::set<std::pair<std::string, uint64_t>> files_; ///< With where each would begin.
    bool is_attached_ = false;

    // Of the present walk:
    const Registers* registers_ = nullptr;
    std::string_view copy_;
    const Locate* locate_ = nullptr;
    std::vector<uint64_t>* frames_ = nullptr;
    bool is_cut_ = false;
    std::exception_ptr failure_;
};

Unwinder::Unwinder(const Processes& processes, const Binaries& binaries)
    : processes_(processes), binaries_(binaries) {}

Unwinder::~Unwinder() = default;

bool Unwinder::knows(const std::string& machine) {
    return machine == "x86_64" || machine == "aarch64";
}

void Unwinder::unwind(const Sample& sample, const std::string& machine,
                      std::vector<uint64_t>& frames) {
    if (sample.registers.empty())
        return;
    const Registers registers = registers_of(sample, machine);
    if (sample.has_short_registers) {
        frames = {registers.pc, cut_mark};
        return;
    }
    // Each keeps its files open. The lowest layout is the one that was mapped longest ago.
    constexpr size_t files_in_a_process = 64, most_processes = 256;
    if (most_walkers_ == 0)
        most_walkers_ =
            std::clamp<size_t>(raise_descriptor_limit() / files_in_a_process, 1, most_processes);
    const uint64_t layout = processes_.layout_of(sample.pid);
    if (walkers_.size() == most_walkers_ && !walkers_.contains(layout))
        walkers_.erase(walkers_.begin());
    std::unique_ptr<Walker>& walker = walkers_[layout];
    if (!walker)
        walker = std::make_unique<Walker>();
    const Walker::Locate locate = [&](uint64_t address) -> std::pair<std::string, uint64_t> {
        const std::optional<Processes::Place> place = processes_.place_of(sample.pid, address);
        if (!place)
            return {};
        binaries_.open(*place->binary);
        return {place->binary->path, place->offset};
    };
    walker->walk(registers, sample.stack_copy, locate, frames);
}

} // namespace khist::perf_data
