// An expression as a filter, a value or a key, from its text to the tests that the step runs.
#include <cstdlib>
#include <memory>

#include "collect/step/encode.hpp"
#include "sys/error.hpp"
#include "tests/unit/plan/sample_catalog.hpp"

using namespace khist;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        SampleCatalog catalog;
        const std::string text(data, data + size);
        Request request{.source = "sample:event", .value = "u32", .by = {"s8"}};
        (size % 4 == 1   ? request.value
         : size % 4 == 3 ? request.by.front()
                         : request.filter) = text;
        const Plan plan = make_plan(request, catalog);
        const auto probe = std::make_unique<khist_probe>();
        OpWriter ops([](const Operand&) { return Located{hook_operand(0)}; }, *probe);
        encode_probe(plan, plan.probes[0], {}, ops);
        // The verifier takes the tests' loop only because every test leads to a later one.
        for (size_t at = probe->first_test; at < KHIST_MAX_TESTS; ++at) {
            const khist_test& test = probe->tests[at];
            if (test.if_true <= at || test.if_false <= at)
                std::abort();
        }
    } catch (const Error& error) {
        if (error.status() != Status::usage)
            std::abort();
    }
    return 0;
}
