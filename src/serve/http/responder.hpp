// HTTP itself: from the head of a request to its reply, with no socket in sight.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "serve/http/negotiation.hpp"

namespace khist {

/// The body of /metrics at one moment. Its readers share it.
using Page = std::shared_ptr<const std::string>;

struct Reply {
    std::string head;
    Page page; ///< The body, if there is one.
};

/// Calls `get_page` if the request is for /metrics.
Reply respond(std::string_view request, const std::function<Page(PageForm)>& get_page);

} // namespace khist
