#include "serve/http/negotiation.hpp"

#include <algorithm>
#include <cstdlib>

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>

#include "sys/text.hpp"

namespace khist {
namespace {

/// The greatest weight of the header's items that have all these parts; 0 if there is none.
double weight_of(const std::string& header, std::initializer_list<std::string_view> wanted) {
    double greatest = 0;
    for (const std::string& item : split(header, ",")) {
        const std::vector<std::string> parts = split(item, "; \t");
        double weight = 1;
        for (const std::string& part : parts)
            weight = part.starts_with("q=") ? std::strtod(&part[2], nullptr) : weight;
        if (std::all_of(wanted.begin(), wanted.end(), [&](std::string_view part) {
                return std::find(parts.begin(), parts.end(), part) != parts.end();
            }))
            greatest = std::max(greatest, weight);
    }
    return greatest;
}

} // namespace

const char* PageForm::content_type() const {
    return exposition == Exposition::protobuf
               ? "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
                 "encoding=delimited"
               : "text/plain; version=0.0.4; charset=utf-8";
}

PageForm choose_form(std::string accept, std::string accept_encoding) {
    for (std::string* header : {&accept, &accept_encoding})
        for (char& letter : *header)
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const double protobuf =
        weight_of(accept, {"application/vnd.google.protobuf",
                           "proto=io.prometheus.client.metricfamily", "encoding=delimited"});
    return {protobuf > 0 && protobuf >= weight_of(accept, {"text/plain"}) ? Exposition::protobuf
                                                                          : Exposition::text,
            weight_of(accept_encoding, {"gzip"}) > 0};
}

std::string gzipped(std::string_view page) {
    namespace io = boost::iostreams;
    constexpr std::streamsize block = 64 << 10;
    std::string packed;
    auto sink = io::back_inserter(packed);
    // A page is so repetitive that the slower levels gain little.
    io::gzip_compressor compressor(io::gzip::best_speed, block);
    io::write(compressor, sink, page.data(), std::ssize(page));
    io::close(compressor, sink, std::ios_base::out);
    return packed;
}

} // namespace khist
