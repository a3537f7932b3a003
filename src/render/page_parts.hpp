// What khist's HTML pages are made of.
#pragma once

#include "render/words.hpp"

namespace khist {

/// Inert in an element and in a quoted attribute.
std::string html_text(std::string_view text, char quote = '"');
/// All up to the start of the body. The page may load nothing.
void write_page_head(Buffer& out, std::string_view title);
/// From the end of <main> on.
void write_page_end(Buffer& out);
/// An item of a list of the class "facts", unless it is empty.
void write_fact(Buffer& out, std::string_view name, std::string_view value, bool alarming = false);
/// A paragraph for each of: no events, each kind of loss, and what is pending.
void write_caveat_sentences(Buffer& out, const Subject& subject, const Tally& tally);

class HistogramWriter {
public:
    /// It refers to the subject.
    explicit HistogramWriter(const Subject& subject)
        : subject_(subject), labels_(row_labels(subject.scale, subject.unit)) {}

    /// Its figures and its rows.
    void write(Buffer& out, const Histogram& histogram) const;
    /// With its unit, for the title of its element.
    [[nodiscard]] std::string in_full(const Cell& figure) const;

private:
    void write_row(Buffer& out, const Histogram& histogram, RowRange rows, uint64_t most) const;

    const Subject& subject_;
    std::vector<RowLabel> labels_;
};

} // namespace khist
