// What a format implements, and what it is told.
#pragma once

#include "render/buffer.hpp"
#include "render/destination.hpp"
#include "render/output.hpp"

namespace khist {

/// It outlives the renderer.
struct View {
    OutputOptions options;
    Subject subject;
    const Destination* destination = nullptr;
};

class Renderer {
public:
    virtual ~Renderer() = default;

    /// Takes in one report, and writes what there is to say of it.
    virtual void add(Buffer& out, const Report& report) = 0;
    /// For the formats that are one page about all reports so far.
    virtual void page(Buffer& /*out*/) {}
};

/// Rejects an --append that cannot work.
Destination::Mode destination_mode(const OutputOptions& options);

std::unique_ptr<Renderer> make_text(const View& view);
std::unique_ptr<Renderer> make_table(const View& view);
std::unique_ptr<Renderer> make_json(const View& view);
std::unique_ptr<Renderer> make_csv(const View& view);
std::unique_ptr<Renderer> make_prometheus(const View& view);
std::unique_ptr<Renderer> make_heatmap(const View& view);
std::unique_ptr<Renderer> make_html(const View& view);
std::unique_ptr<Renderer> make_folded(const View& view);
std::unique_ptr<Renderer> make_call_graph(const View& view);
std::unique_ptr<Renderer> make_pprof(const View& view);

} // namespace khist
