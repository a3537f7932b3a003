#include "render/output.hpp"

#include <unistd.h>

#include <utility>

#include "render/renderer.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"
#include "sys/signals.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Shape = Format::Shape;

std::string banner(const Subject& subject, std::optional<Nanoseconds> length,
                   std::string_view until) {
    const Scale& scale = subject.scale;
    std::string rows = scale.kind == Scale::Kind::power ? fmt::format(", power-of-{}", scale.power)
                       : scale.kind == Scale::Kind::linear ? ", linear buckets"
                                                           : ", specified buckets";
    if (scale.max)
        rows += ", max " + humanize(*scale.max, subject.unit);
    return fmt::format("Tracing {}{}, {}...\n", describe(subject, false),
                       subject.has_values() && !subject.is_of_blocks() ? rows : "",
                       length ? fmt::format("for {} seconds", decimal_seconds(*length))
                              : "until " + printable(until));
}

class FormattedOutput final : public Output {
public:
    FormattedOutput(const OutputOptions& options, const Subject& subject)
        : format_(*options.format),
          destination_(options.path, destination_mode(options), options.is_private),
          view_{options, subject, &destination_}, renderer_(format_.make(view_)),
          buffer_([this](std::string_view text) { destination_.write(text); }),
          follows_text_(!destination_.first_line().empty()) {}

    [[nodiscard]] bool reserves_stdout() const override {
        return destination_.is_stdout() && !format_.for_people();
    }

    void begin(std::optional<Nanoseconds> length, std::string_view until) override {
        open();
        if (view_.options.quiet)
            return;
        const std::string line = banner(view_.subject, length, until);
        if (!destination_.is_stdout() || !format_.for_people()) {
            write_fully(STDERR_FILENO, line);
            return;
        }
        buffer_ << line;
        flush();
        follows_text_ = true;
    }

    void open() override { destination_.open(); }

    void write(const Report& report) override {
        if (std::exchange(follows_text_, true) && format_.shape == Shape::blocks)
            buffer_ << '\n';
        renderer_->add(buffer_, report);
        page_is_due_ = format_.is_page();
        if (!view_.options.batch && (format_.shape != Shape::document || destination_.swaps()))
            write_page();
        flush();
        if (!view_.options.batch)
            warn_of_losses(report.subject, report.tally);
    }

    void finish() override {
        write_page();
        buffer_.drain();
        // Each report of a live run is published already, and must not give way to an empty file.
        if (view_.options.batch || !destination_.swaps())
            destination_.publish();
    }

private:
    void write_page() {
        if (std::exchange(page_is_due_, false))
            renderer_->page(buffer_);
    }

    void flush() {
        buffer_.drain();
        if (!view_.options.batch || !destination_.swaps())
            destination_.publish();
    }

    const Format& format_;
    Destination destination_;
    View view_;
    std::unique_ptr<Renderer> renderer_;
    Buffer buffer_;
    bool follows_text_;
    bool page_is_due_ = false;
};

} // namespace

Figure parse_sort(std::string_view name) {
    if (!is_one_of(std::string(name), "count sum total self max p99"))
        reject(fmt::format("unknown sort order '{}'", name),
               "use one of count, sum, total, self, max, p99");
    return Figure(name == "sum" ? "total" : name);
}

Destination::Mode destination_mode(const OutputOptions& options) {
    const Format& format = *options.format;
    if (options.append && !options.path)
        reject("--append has no file to add to", "name one with --output");
    if (options.append && format.is_page())
        reject(fmt::format("--append does not suit --format {}, which is one page", format.name),
               "append --format json, and make the page with khist report");
    if (options.append)
        return Destination::Mode::append;
    return format.is_page() || options.batch ? Destination::Mode::swap
                                             : Destination::Mode::truncate;
}

void check_sort(const OutputOptions& options, const Subject& subject) {
    if (!subject.has_values() && options.sort && !options.sort->is_count() &&
        (options.sort->kind() != Figure::Kind::total || !subject.column("func")))
        reject(fmt::format("--sort: {} has no value to sort by", subject.source),
               "its keys are sorted by count");
}

std::unique_ptr<Output> make_output(const OutputOptions& options, const Subject& subject) {
    if (options.format->make == nullptr)
        reject(fmt::format("only khist explain writes {}", options.format->name),
               "use --format " + format_choices());
    check_sort(options, subject);
    // A saved report may have a list that nobody has asked for now.
    if (subject.has_worst && !options.batch && !options.format->shows_worst())
        reject(fmt::format("--format {} has no place for --worst", options.format->name),
               "use text, table, json, csv or html");
    if (subject.is_snapshot() && options.format->shape == Shape::snapshot)
        reject(
            fmt::format("--format {} holds counts that only grow, and what is pending can shrink",
                        options.format->name),
            "use json; without --pending, it has the number and the oldest");
    return std::make_unique<FormattedOutput>(options, subject);
}

void warn_of_losses(const Subject& subject, const Tally& tally) {
    const Losses& lost = tally.lost;
    const auto warn = [](uint64_t count, std::string_view what) {
        if (count > 0)
            note(fmt::format("warning: {} {}", count, what));
    };
    warn(lost.missed.value_or(0), "missed: events that the kernel or the recording lost");
    warn(lost.unmatched, subject.details.contains("end") && !subject.details.contains("keep")
                             ? "unmatched: ends with no start, or several starts for one end; "
                               "--keep first, last or nested says which of those count"
                             : "unmatched: ends with no start, or starts that were replaced");
    warn(
        lost.unreadable.value_or(0),
        "unreadable: events with a null pointer, a division by zero, or memory that was paged out");
    warn(lost.dropped, fmt::format("dropped: {} that found no room; narrow the scope or the filter",
                                   subject.is_of_blocks() ? "blocks" : "starts"));
    warn(events_under(tally, overflow_key),
         "events found no room for their key and count under [overflow]; raise --max-keys");
}

} // namespace khist
