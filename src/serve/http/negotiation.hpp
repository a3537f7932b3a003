// The form in which a scraper wants the page.
#pragma once

#include <tuple>

#include "serve/channel.hpp"

namespace khist {

struct PageForm {
    Exposition exposition = Exposition::text;
    bool is_gzipped = false;

    bool operator==(const PageForm&) const = default;
    bool operator<(const PageForm& other) const {
        return std::tie(exposition, is_gzipped) < std::tie(other.exposition, other.is_gzipped);
    }
    [[nodiscard]] const char* content_type() const;
};

/// From the headers Accept and Accept-Encoding. Whoever asks for nothing gets plain text.
PageForm choose_form(std::string accept, std::string accept_encoding);

std::string gzipped(std::string_view page);

} // namespace khist
