#include "serve/http/responder.hpp"

#include <httplib.h>

namespace khist {
namespace {

class MemoryStream final : public httplib::Stream {
public:
    MemoryStream(std::string_view input, std::string& output) : input_(input), output_(output) {}

    [[nodiscard]] bool is_readable() const override { return true; }
    [[nodiscard]] bool is_writable() const override { return true; }

    ssize_t read(char* into, size_t size) override {
        const size_t copied = input_.copy(into, size);
        input_.remove_prefix(copied);
        return static_cast<ssize_t>(copied);
    }

    ssize_t write(const char* from, size_t size) override {
        output_.append(from, size);
        return static_cast<ssize_t>(size);
    }

    void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    [[nodiscard]] socket_t socket() const override { return 0; }

private:
    std::string_view input_;
    std::string& output_;
};

/// cpp-httplib's own listener gives each client one of a few threads until it goes quiet, and
/// stores any number of headers. So it is used only to parse and to format.
class Parser final : public httplib::Server {
public:
    void process(httplib::Stream& stream) {
        bool closed = false;
        process_request(stream, true, closed, [](httplib::Request& request) {
            request.ranges.clear();
            request.headers.clear();
        });
    }
};

void route(const httplib::Request& request, httplib::Response& response, Reply& reply,
           const std::function<Page()>& get_page) {
    if (request.method != "GET" && request.method != "HEAD") {
        response.status = 405;
        response.set_header("Allow", "GET, HEAD");
    } else if (request.path == "/metrics") {
        const Page page = get_page();
        // cpp-httplib writes only the head, which saves a copy of the page for each client.
        response.set_content_provider(page->size(), "text/plain; version=0.0.4; charset=utf-8",
                                      [](size_t, size_t, httplib::DataSink&) { return false; });
        if (request.method == "GET")
            reply.page = page;
    } else {
        response.status = request.path == "/" ? 200 : 404;
        response.set_content("khist serves its histograms at /metrics\n", "text/plain");
    }
}

} // namespace

Reply respond(std::string_view request, const std::function<Page()>& get_page) {
    Reply reply;
    Parser parser;
    parser.set_pre_routing_handler(
        [&](const httplib::Request& parsed, httplib::Response& response) {
            route(parsed, response, reply, get_page);
            return httplib::Server::HandlerResponse::Handled;
        });
    MemoryStream stream(request, reply.head);
    parser.process(stream);
    return reply;
}

} // namespace khist
