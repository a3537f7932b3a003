// pprof's profile.proto, compressed with gzip.
#include <zlib.h>

#include <protozero/pbf_writer.hpp>

#include "hist/runs.hpp"
#include "render/renderer.hpp"
#include "render/stacks.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

// The numbers of the fields, by message.
// NOLINTBEGIN(performance-enum-size)
enum ProfileField : protozero::pbf_tag_type {
    profile_sample_type = 1,
    profile_sample = 2,
    profile_mapping = 3,
    profile_location = 4,
    profile_function = 5,
    profile_string = 6,
    profile_time = 9,
    profile_duration = 10,
    profile_comment = 13,
    profile_default_type = 14,
};
enum PartField : protozero::pbf_tag_type {
    type_name = 1,
    type_unit = 2,
    sample_locations = 1,
    sample_values = 2,
    sample_label = 3,
    label_key = 1,
    label_text = 2,
    any_id = 1,
    mapping_file = 5,
    mapping_has_functions = 7,
    location_mapping = 2,
    location_line = 4,
    line_function = 1,
    function_name = 2,
};
// NOLINTEND(performance-enum-size)

std::string gzipped(std::string bytes) {
    constexpr int with_gzip_header = MAX_WBITS + 16;
    z_stream stream{};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, with_gzip_header, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    std::string packed(deflateBound(&stream, bytes.size()), 0);
    stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    const bool is_whole =
        deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == bytes.size();
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (!is_whole)
        fail("the profile is too large for pprof", "keep fewer stacks with --top");
    return packed;
}

class ProfileWriter {
public:
    explicit ProfileWriter(const Subject& subject) : subject_(subject) {
        string_number("");
        // pprof looks for no symbols in a mapping that says that it has its functions.
        for (const auto& [id, name] : {std::pair(Frame::Kind::user, subject.source.c_str()),
                                       std::pair(Frame::Kind::kernel, "[kernel]")}) {
            const int64_t file = string_number(name);
            protozero::pbf_writer mapping(profile_, profile_mapping);
            mapping.add_uint64(any_id, static_cast<uint64_t>(id));
            mapping.add_int64(mapping_file, file);
            mapping.add_bool(mapping_has_functions, true);
        }
    }

    void add_type(std::string_view name, std::string_view unit, bool is_default) {
        add_texts(profile_, profile_sample_type, string_number(name), string_number(unit));
        if (is_default)
            profile_.add_int64(profile_default_type, string_number(name));
    }

    void add_sample(const Key& key, const std::vector<int64_t>& values) {
        std::vector<uint64_t> locations;
        std::vector<std::pair<int64_t, int64_t>> labels;
        const bool has_stacks = has_stack_key(subject_);
        for (const Frame& frame : frames_of(subject_, key)) {
            if (frame.kind == Frame::Kind::key && has_stacks)
                labels.emplace_back(string_number(subject_.keys[frame.column].name),
                                    string_number(frame.name));
            else
                locations.push_back(location_number(frame));
        }
        if (locations.empty())
            locations.push_back(location_number({has_stacks ? no_stack_key : subject_.source}));
        protozero::pbf_writer sample(profile_, profile_sample);
        sample.add_packed_uint64(sample_locations, locations.rbegin(), locations.rend());
        sample.add_packed_int64(sample_values, values.begin(), values.end());
        for (const auto& [name, value] : labels)
            add_texts(sample, sample_label, name, value);
    }

    std::string finish(const Tally& tally) {
        if (is_date(tally.start))
            profile_.add_int64(profile_time, tally.start.count());
        profile_.add_int64(profile_duration, tally.length.count());
        if (const std::string lost = describe(tally.lost); !lost.empty())
            profile_.add_int64(profile_comment, string_number("lost: " + lost));
        return gzipped(std::move(bytes_));
    }

private:
    /// A type and a label are each two strings.
    static void add_texts(protozero::pbf_writer& parent, protozero::pbf_tag_type field,
                          int64_t first, int64_t second) {
        static_assert(type_name == label_key && type_unit == label_text);
        protozero::pbf_writer message(parent, field);
        message.add_int64(type_name, first);
        message.add_int64(type_unit, second);
    }

    /// Like the next, it may add to the profile, so no message may be open.
    int64_t string_number(std::string_view text) {
        const auto [entry, is_new] = strings_.try_emplace(std::string(text), std::ssize(strings_));
        if (is_new)
            profile_.add_string(profile_string, entry->first);
        return entry->second;
    }

    uint64_t location_number(const Frame& frame) {
        const int64_t name = string_number(frame.name);
        const auto mapping = static_cast<uint64_t>(std::max(frame.kind, Frame::Kind::user));
        const auto [entry, is_new] = locations_.try_emplace({name, mapping}, locations_.size() + 1);
        if (!is_new)
            return entry->second;
        {
            protozero::pbf_writer function(profile_, profile_function);
            function.add_uint64(any_id, entry->second);
            function.add_int64(function_name, name);
        }
        protozero::pbf_writer location(profile_, profile_location);
        location.add_uint64(any_id, entry->second);
        location.add_uint64(location_mapping, mapping);
        protozero::pbf_writer(location, location_line).add_uint64(line_function, entry->second);
        return entry->second;
    }

    const Subject& subject_;
    std::string bytes_;
    protozero::pbf_writer profile_{bytes_};
    std::map<std::string, int64_t> strings_;
    std::map<std::pair<int64_t, uint64_t>, uint64_t> locations_;
};

class Pprof final : public Renderer {
public:
    explicit Pprof(const View& view)
        : view_(view), totals_(view.subject.keys.size(), view.options.max_keys) {
        if (view.destination != nullptr && view.destination->screen().lines != 0)
            reject("--format pprof is not text, and this is a terminal", "add -o profile.pb.gz");
    }

    void add(Buffer& /*out*/, const Report& report) override { totals_.add(report); }

    void page(Buffer& out) override {
        const Subject& subject = view_.subject;
        const Tally tally = totals_.tally();
        const Figure sort = sort_for(view_.options, subject);
        const Figure sum("total");
        const bool has_sums =
            subject.has_values() &&
            std::all_of(tally.series.begin(), tally.series.end(), [&](const Series& series) {
                const Value weight = weight_of(series.histogram, sum);
                return series.histogram.sum && weight >= INT64_MIN && weight <= INT64_MAX;
            });
        ProfileWriter profile(subject);
        profile.add_type("events", "count", !has_sums || !sort.is_sum());
        if (has_sums)
            profile.add_type(subject.value == "events" ? "sum" : subject.value,
                             subject.unit == Unit::none ? "count" : unit_name(subject.unit),
                             sort.is_sum());
        for (const Series* series : Ranking(tally.series, sort, view_.options.top)) {
            std::vector values{static_cast<int64_t>(series->histogram.count)};
            if (has_sums)
                values.push_back(static_cast<int64_t>(weight_of(series->histogram, sum)));
            if (series->histogram.count != 0)
                profile.add_sample(series->key, values);
        }
        out << profile.finish(tally);
    }

private:
    const View& view_;
    RunTotals totals_;
};

} // namespace

std::unique_ptr<Renderer> make_pprof(const View& view) {
    return std::make_unique<Pprof>(view);
}

} // namespace khist
