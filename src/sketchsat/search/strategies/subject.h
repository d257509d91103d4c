#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/search/stage_context.h"
#include "sketchsat/search/strategies/loop_names.h"

namespace sketchsat::strategies {

// The program that a strategy works on. A step makes a new one, so a choice goes back by keeping
// the old.
struct Subject {
  enum class Form : uint8_t {
    kWritten,    // no move has been made
    kIndexed,    // index form, in which each binder has a number of its own
    kRewritten,  // a rule has changed that since
  };

  Program program;
  Form form = Form::kWritten;
  // Null until a move asks for a loop.
  std::shared_ptr<const LoopNames> names{};
  // The loops that moves have named or made.
  std::set<LoopId> placed{};
};

// Where the term in hand is: which argument to take at each node, from the root down.
using Path = std::span<const uint32_t>;

// Null if there is no such part.
Term PartAt(const Term& whole, Path path);
Term WithPartAt(const Term& whole, Path path, Term part);

// The subject in index form. On the way there from the written form, the arrays that have no names
// are fused, unless `fuses` is false.
Subject Indexed(Subject subject, LoopTable& table, bool fuses = true);
// Likewise, with an id and a name for each loop.
Subject Named(Subject subject, LoopTable& table, const LoopNames::Given& given = {});

// What a step has made of a subject.
struct Change {
  Subject subject;
  std::vector<std::string> rules{};       // for the statistics, one for each application
  std::vector<RewriteStep> derivation{};  // if an explanation was asked for
};

// A step that cannot be taken throws a Failure with one of these. The first is for a step that
// finds nothing to work on, and the second for one that something forbids. A fix is a second line.
[[noreturn]] void Miss(const std::string& reason, const std::string& fix = {});
[[noreturn]] void Refuse(const std::string& reason, const std::string& fix = {});

}  // namespace sketchsat::strategies
