// Sharing out an expression between the two ends of a pair.
#pragma once

#include "plan/plan.hpp"

namespace khist {

/// Which ends an expression reads. The duration belongs to both.
struct EndsRead {
    bool start = false, end = false, duration = false;
};

EndsRead ends_read(const Operand& operand);
EndsRead ends_read(const Condition& condition);

/// The expression as the end works it out. The parts that only the start can read are added to
/// `carried`, and stand in it as Origin::carried.
Operand carry_to_end(Operand operand, std::vector<Carried>& carried);
Condition carry_to_end(Condition condition, std::vector<Carried>& carried);

/// The conjunction of those of the condition's terms that `is_wanted` holds for.
Condition terms_of(const Condition& condition, const std::function<bool(EndsRead)>& is_wanted);

/// Says at which end the whole of it is read.
void read_at(Operand& operand, bool at_end);

Operand duration_operand();

} // namespace khist
