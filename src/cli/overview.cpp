// khist overview.
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/survey.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"
#include "sys/signals.hpp"

namespace khist {

int run_overview(const Settings& settings) {
    const std::vector<std::string>& operands = settings.operands;
    const std::optional<Nanoseconds> length =
        operands.empty() ? std::chrono::seconds(10) : parse_seconds(operands.front());
    if (operands.size() > 1 || !length || *length <= Nanoseconds{0})
        reject("khist overview takes only a number of seconds", "write khist overview 10");
    const Format& format = *settings.output.format;
    const auto render = format.explanation == Format::Style::text   ? overview_text
                        : format.explanation == Format::Style::json ? overview_json
                        : format.explanation == Format::Style::html ? overview_page
                                                                    : nullptr;
    if (render == nullptr)
        reject(fmt::format("an overview cannot be written as {}", format.name),
               "use --format text, json or html");
    Destination destination(settings.output.path, Destination::Mode::swap);

    Signals signals;
    Survey survey;
    if (!settings.output.quiet)
        write_fully(STDERR_FILENO, fmt::format("Tracing the whole machine, for {} seconds...\n",
                                               decimal_seconds(*length)));
    const std::array descriptors{signals.descriptor()};
    while (!survey.wait(*length, descriptors))
        if (const auto signal = signals.next();
            signal && signal->kind == Signals::Received::Kind::end)
            break;
    const std::string text = render(make_overview(survey.readings(), survey.take(true)));
    destination.open();
    destination.write(text);
    destination.publish();
    return 0;
}

} // namespace khist
