// libbabeltrace2's messages, stream by stream. Merging the streams here, after unwanted events are
// dropped, is faster than its muxer and needs one plugin only.
#pragma once

#include <babeltrace2/babeltrace.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace khist {

class CtfGraph {
public:
    /// `path` names the traces in messages.
    CtfGraph(const std::vector<std::string>& traces, std::string path);
    CtfGraph(const CtfGraph&) = delete;
    CtfGraph& operator=(const CtfGraph&) = delete;
    ~CtfGraph();

    [[nodiscard]] size_t streams() const { return streams_.size(); }
    /// A stream's next message, which holds until the one after it. Null at the end.
    const bt_message* next(size_t index) {
        Stream& stream = streams_[index];
        if (stream.taken == stream.batch.size() && !fetch(stream))
            return nullptr;
        return stream.batch[stream.taken++];
    }

private:
    struct Stream {
        const bt_port_output* port = nullptr;
        bt_message_iterator* iterator = nullptr;
        std::span<const bt_message*> batch;
        size_t taken = 0;
        bool ended = false;
    };
    struct Sink;

    void add_sources(const std::vector<std::string>& traces);
    void add_sink();
    bool fetch(Stream& stream);
    static void release_batch(Stream& stream);
    /// Fails with libbabeltrace2's account of the error unless `status` is 0.
    void check(int status) const;

    std::string path_;
    std::unique_ptr<const bt_graph, decltype(&bt_graph_put_ref)> owner_{nullptr, bt_graph_put_ref};
    bt_graph* graph_ = nullptr;
    std::vector<Stream> streams_;
    Stream* wanted_ = nullptr;
};

} // namespace khist
