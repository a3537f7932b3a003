#include "recording/ctf/graph.hpp"

#include "recording/crash_guard.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"

namespace khist {
namespace {

template <typename Object>
auto owned(Object* object, void (*release)(const Object*)) {
    if (object == nullptr)
        throw std::bad_alloc();
    return std::unique_ptr<Object, void (*)(const Object*)>(object, release);
}

} // namespace

/// The methods of a sink with a port for each stream, which reads the one that is wanted.
struct CtfGraph::Sink {
    static CtfGraph& graph_of(bt_self_component_sink* self) {
        return *static_cast<CtfGraph*>(
            bt_self_component_get_data(bt_self_component_sink_as_self_component(self)));
    }

    static bt_component_class_initialize_method_status
    initialize(bt_self_component_sink* self, bt_self_component_sink_configuration* /*unused*/,
               const bt_value* /*parameters*/, void* graph) {
        bt_self_component_set_data(bt_self_component_sink_as_self_component(self), graph);
        for (size_t port = 0; port < graph_of(self).streams(); ++port)
            if (bt_self_component_sink_add_input_port(self, std::to_string(port).c_str(), nullptr,
                                                      nullptr) != 0)
                return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
        return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
    }

    static bt_component_class_sink_graph_is_configured_method_status
    connect(bt_self_component_sink* self) {
        uint64_t port = 0;
        for (Stream& stream : graph_of(self).streams_)
            if (bt_message_iterator_create_from_sink_component(
                    self, bt_self_component_sink_borrow_input_port_by_index(self, port++),
                    &stream.iterator) != 0)
                return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_ERROR;
        return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_OK;
    }

    static bt_component_class_sink_consume_method_status consume(bt_self_component_sink* self) {
        Stream& stream = *graph_of(self).wanted_;
        bt_message_array_const messages = nullptr;
        uint64_t count = 0;
        const auto status = bt_message_iterator_next(stream.iterator, &messages, &count);
        stream.ended = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
        if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
            stream.batch = {messages, count};
        return status < 0 ? BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR
                          : BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_OK;
    }
};

CtfGraph::CtfGraph(const std::vector<std::string>& traces, std::string path)
    : path_(std::move(path)) {
    const CrashGuard guard(path_);
    raise_descriptor_limit();
    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    graph_ = bt_graph_create(0);
    if (graph_ == nullptr)
        throw std::bad_alloc();
    owner_.reset(graph_);
    add_sources(traces);
    if (streams_.empty())
        fail(path_ + " has CTF metadata and no stream of events");
    add_sink();
}

CtfGraph::~CtfGraph() {
    for (Stream& stream : streams_) {
        release_batch(stream);
        bt_message_iterator_put_ref(stream.iterator);
    }
}

void CtfGraph::add_sources(const std::vector<std::string>& traces) {
    const bt_plugin_set* found = nullptr;
    if (bt_plugin_find_all_from_file(KHIST_CTF_PLUGIN, BT_FALSE, &found) != 0) {
        bt_current_thread_clear_error();
        fail("cannot load " KHIST_CTF_PLUGIN, "install libbabeltrace2's plugins");
    }
    const auto plugins = owned<const bt_plugin_set>(found, bt_plugin_set_put_ref);
    const bt_component_class_source* reader = bt_plugin_borrow_source_component_class_by_name_const(
        bt_plugin_set_borrow_plugin_by_index_const(found, 0), "fs");
    for (const std::string& trace : traces) {
        const auto parameters = owned(bt_value_map_create(), bt_value_put_ref);
        bt_value* inputs = nullptr;
        check(bt_value_map_insert_empty_array_entry(parameters.get(), "inputs", &inputs));
        check(bt_value_array_append_string_element(inputs, trace.c_str()));
        const bt_component_source* source = nullptr;
        check(bt_graph_add_source_component(graph_, reader, trace.c_str(), parameters.get(),
                                            BT_LOGGING_LEVEL_NONE, &source));
        for (uint64_t port = 0; port < bt_component_source_get_output_port_count(source); ++port)
            streams_.push_back(
                {.port = bt_component_source_borrow_output_port_by_index_const(source, port)});
    }
}

void CtfGraph::add_sink() {
    const auto sink_class = owned(bt_component_class_sink_create("khist", Sink::consume),
                                  bt_component_class_sink_put_ref);
    check(bt_component_class_sink_set_initialize_method(sink_class.get(), Sink::initialize));
    check(bt_component_class_sink_set_graph_is_configured_method(sink_class.get(), Sink::connect));
    const bt_component_sink* sink = nullptr;
    check(bt_graph_add_sink_component_with_initialize_method_data(
        graph_, sink_class.get(), "khist's sink", nullptr, this, BT_LOGGING_LEVEL_NONE, &sink));
    for (size_t port = 0; port < streams_.size(); ++port)
        check(bt_graph_connect_ports(graph_, streams_[port].port,
                                     bt_component_sink_borrow_input_port_by_index_const(sink, port),
                                     nullptr));
}

void CtfGraph::release_batch(Stream& stream) {
    for (const bt_message* message : std::exchange(stream.batch, {}))
        bt_message_put_ref(message);
    stream.taken = 0;
}

bool CtfGraph::fetch(Stream& stream) {
    const CrashGuard guard(path_);
    release_batch(stream);
    wanted_ = &stream;
    while (stream.batch.empty() && !stream.ended)
        check(bt_graph_run_once(graph_));
    return !stream.ended;
}

void CtfGraph::check(int status) const {
    if (status == 0)
        return;
    const std::unique_ptr<const bt_error, decltype(&bt_error_release)> error(
        bt_current_thread_take_error(), bt_error_release);
    std::string cause;
    if (error && bt_error_get_cause_count(error.get()) > 0)
        cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error.get(), 0));
    // What follows the first sentence is a dump of addresses.
    cause = cause.substr(0, std::min(cause.find(": "), cause.find_last_not_of('.') + 1));
    fail(path_ + " is truncated, damaged or not CTF 1.8" +
             (cause.empty() ? "" : " (" + cause + ")"),
         "copy or record it again");
}

} // namespace khist
