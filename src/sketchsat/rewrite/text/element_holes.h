#pragma once

#include <span>

#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

// Whether it is a hole, or a hole applied to arguments.
bool IsHoleCall(const Node& node);

// In a rule whose sides are in index form, replaces the reads of holes by calls of new holes on the
// loop indices: `?a[i][p] * ?f(?b[p])` becomes `?x(p) * ?y(p)`, where i is one of the `dropped`
// indices that are free in the sides. A hole whose reads cannot be put so stays as it is. False if
// the rule then still mentions a dropped index, or reads on the right what the left does not.
//
// The matcher finds a function of loop indices, not one of `i + j` or `i / 3`. So one read on the
// left defines the new hole, and the other reads call it through the inverse of that read's
// indices. New premises check that the other reads on the left agree with it.
bool UseElementHoles(TextRule& rule, std::span<const VarId> dropped, Fresh& fresh);

}  // namespace sketchsat
