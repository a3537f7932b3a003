#include "serve/http/responder.hpp"

#include <optional>
#include <sstream>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>

namespace khist {
namespace {

namespace http = boost::beast::http;

using Request = http::request<http::empty_body>;
using Response = http::response<http::empty_body>;

/// Nothing unless `text` begins with the whole head of a request.
std::optional<Request> parse_head(std::string_view text) {
    http::request_parser<http::empty_body> parser;
    parser.body_limit(UINT64_MAX); // No body is read, whatever length is announced.
    boost::beast::error_code error;
    parser.put(boost::asio::buffer(text.data(), text.size()), error);
    return !error && parser.is_header_done() ? std::optional(parser.release()) : std::nullopt;
}

/// A list may be spread over several headers of one name.
std::string list_in(const Request& request, http::field name) {
    std::string list;
    for (auto [header, end] = request.equal_range(name); header != end; ++header)
        list += std::string(header->value()) + ',';
    return list;
}

/// Sets the status and the headers that go with it, and returns the body.
Page route(const Request& request, Response& response,
           const std::function<Page(PageForm)>& get_page) {
    const std::string target(request.target());
    const std::string path = target.substr(0, target.find('?'));
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
        response.result(http::status::method_not_allowed);
        response.set(http::field::allow, "GET, HEAD");
        return nullptr;
    }
    if (path != "/metrics") {
        response.result(path == "/" ? http::status::ok : http::status::not_found);
        response.set(http::field::content_type, "text/plain");
        return std::make_shared<const std::string>("khist serves its histograms at /metrics\n");
    }
    try {
        const PageForm form = choose_form(list_in(request, http::field::accept),
                                          list_in(request, http::field::accept_encoding));
        Page page = get_page(form);
        response.set(http::field::content_type, form.content_type());
        response.set(http::field::vary, "Accept, Accept-Encoding");
        if (form.is_gzipped)
            response.set(http::field::content_encoding, "gzip");
        return page;
    } catch (const std::exception&) {
        response.result(http::status::internal_server_error);
        return nullptr;
    }
}

} // namespace

Reply respond(std::string_view request, const std::function<Page(PageForm)>& get_page) {
    const std::optional<Request> parsed = parse_head(request);
    Response response;
    response.result(parsed ? http::status::ok : http::status::bad_request);
    const Page body = parsed ? route(*parsed, response, get_page) : nullptr;
    response.content_length(body ? body->size() : 0);
    response.keep_alive(false);
    std::ostringstream head;
    head << response.base();
    return {head.str(), parsed && parsed->method() == http::verb::get ? body : nullptr};
}

} // namespace khist
