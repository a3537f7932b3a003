// What `khist top` shows, and what each key does to it.
#pragma once

#include "overview/overview.hpp"
#include "top/history.hpp"
#include "top/terminal.hpp"

namespace khist {

/// One request: its keys with their figures, and the chosen key's histogram beside its heat map.
class RequestPane {
public:
    RequestPane(const Subject& subject, const OutputOptions& options);

    /// False if the key means nothing here, as `back` does once there is nothing to close.
    bool press(Keystroke key, const History& history, ScreenSize size);
    [[nodiscard]] ScreenLines draw(const History& history, ScreenSize size) const;

private:
    /// Null for all keys together, which come first.
    [[nodiscard]] std::vector<const Series*> lines_of(const Report& report) const;
    [[nodiscard]] size_t position_in(const std::vector<const Series*>& lines) const;
    void draw_keys(ScreenLines& out, const Report& report, size_t room) const;
    void draw_worst(ScreenLines& out, const Report& report) const;

    Figure sort_;
    std::optional<Key> chosen_; ///< It stays chosen as the order changes.
    bool shows_details_ = false;
};

/// The overview, in which a line opens as a request.
class OverviewPane {
public:
    // There is a history for each reading.
    void press(Keystroke key, const Overview& overview, const std::vector<History>& histories,
               ScreenSize size);
    [[nodiscard]] ScreenLines draw(const Overview& overview, const std::vector<History>& histories,
                                   ScreenSize size) const;

private:
    size_t chosen_ = 0;
    std::optional<RequestPane> opened_;
};

/// The rows of one key, or of all, each with its count now and its marks over time.
ScreenLines draw_histogram(const History& history, const std::optional<Key>& key, ScreenSize size);

} // namespace khist
