#pragma once

#include <optional>
#include <string>
#include <variant>

#include "sketchsat/cli/engine/fraction.h"
#include "sketchsat/cli/engine/untyped.h"
#include "sketchsat/egraph/analysis.h"

namespace sketchsat::cli {

using Constant = std::variant<bool, Fraction>;

// What is known of a class of untyped terms.
struct Known {
  std::optional<Constant> value{};
  std::optional<egraph::Payload> name{};  // of a name that it holds
};

// Gives numbers and truth values their meaning in one e-graph. A class whose value is known gets
// that value as a term.
class Constants : public egraph::AnalysisOf<Known> {
 public:
  explicit Constants(UntypedLanguage& language) : language_(language) {}

  // The rules for what follows from two terms being equal, whatever their value.
  static Source Rules();

  bool IsTrue(egraph::ClassId canonical) const;
  // "1 = 2", once two different values have been made equal.
  const std::optional<std::string>& contradiction() const { return contradiction_; }

 private:
  Known Make(const egraph::EGraph& graph, egraph::NodeId id, const egraph::Node& node) override;
  bool Join(Known& into, const Known& from) override;
  void Modify(egraph::EGraph& graph, egraph::ClassId id) override;

  // Whether `isNumber`, `isName` or `differentNames` is sure to be true of the node's children.
  bool PassesTest(const std::string& test, const egraph::Node& node) const;

  UntypedLanguage& language_;
  std::optional<std::string> contradiction_;
};

}  // namespace sketchsat::cli
