// Finding the entries and exits of calls among a recording's events.
#pragma once

#include "collect/replay/tasks.hpp"
#include "event/source_name.hpp"

namespace khist {

/// What a record is to a source of calls. The members after `end` are the supplied fields.
struct CallEnd {
    size_t end = 0; ///< Twice the index of the call, plus 1 for its exit.
    std::string_view func;
    uint64_t frame = 0;
};

/// The calls' events stand for any number of recorded ones. They have the fields that all of
/// those have, and the text `func`.
class CallReader {
public:
    /// The ids of the calls' events are CallEnd::end plus this.
    static constexpr uint64_t first_id = uint64_t{1} << 32;

    virtual ~CallReader() = default;

    [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
    /// The recorded events that read() has to see, and for each end those that can be one.
    [[nodiscard]] const std::vector<const Event*>& inputs() const { return inputs_; }
    [[nodiscard]] const std::vector<const Event*>& inputs_of(size_t end) const {
        return ends_[end];
    }
    /// Whether it teaches Tasks the process of each call.
    [[nodiscard]] virtual bool gives_pid() const { return false; }

    /// Nothing if the current record is no end of a wanted call.
    virtual std::optional<CallEnd> read(Recording& recording, Tasks& tasks) = 0;
    /// Events were lost, so the calls under way are no longer known.
    virtual void forget() = 0;

protected:
    /// `func_size` is 0 for names of any length.
    Call& add_call(const std::string& source, const std::vector<const Event*>& entries,
                   const std::vector<const Event*>& exits, uint32_t func_size);
    void watch(const Event* event);

private:
    std::vector<Call> calls_;
    std::vector<const Event*> inputs_;
    std::vector<std::vector<const Event*>> ends_;
};

/// For exits that do not say what they end: which of each thread's open calls are wanted.
class OpenCalls {
public:
    void push(uint32_t tid, bool wanted);
    /// True too where the entry was not seen, since it may have been a wanted one.
    bool pop(uint32_t tid);
    void clear() { threads_.clear(); }

private:
    std::unordered_map<uint32_t, std::vector<bool>> threads_;
};

// Each rejects a source that the recording cannot have.
std::unique_ptr<CallReader> read_syscalls(Recording& recording, const SourceName& source);
std::unique_ptr<CallReader> read_slices(Recording& recording, const SourceName& source);
std::unique_ptr<CallReader> read_functions(Recording& recording, const SourceName& source);
std::unique_ptr<CallReader> read_functions(Recording& recording, const SourceName& entry,
                                           const SourceName& exit);

} // namespace khist
