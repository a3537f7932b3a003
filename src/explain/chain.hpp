// Following the wakeups back from a task's sleep.
#pragma once

#include "explain/circumstances.hpp"
#include "explain/explanation.hpp"

namespace khist::explain {

/// It begins with the task's longest sleep in the window. While a waker spent most of that time
/// asleep itself, it goes on to what woke the waker.
std::vector<Link> follow_wakeups(const History& history, uint32_t tid,
                                 const Circumstances& circumstances);

} // namespace khist::explain
