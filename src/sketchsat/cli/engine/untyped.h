#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "sketchsat/egraph/rule.h"
#include "sketchsat/extract/sketch.h"
#include "sketchsat/frontend/syntax.h"

namespace sketchsat::cli {

// The language of `sketchsat saturate`: first-order terms over whatever symbols it is shown. Names,
// numbers and operators mean nothing to it.
class UntypedLanguage {
 public:
  using Kind = syntax::Expr::Kind;
  // How it is written, and its number of children.
  using Symbol = std::tuple<Kind, std::string, size_t>;
  // Whether a class is known to be true.
  using Holds = std::function<bool(const egraph::EGraph&, egraph::ClassId)>;

  absl::StatusOr<egraph::Expr> ReadTerm(Source source);
  // A rule adds its conditions to the e-graph, and rewrites once they hold. Without `holds`,
  // conditions are refused.
  absl::StatusOr<std::vector<egraph::Rule>> ReadRules(Source source, const Holds& holds);
  // Unless it is `exact`, the operands of `+` and `*` match in either order.
  absl::StatusOr<egraph::Sketch> ReadSketch(Source source, bool exact);

  // A node's payload is its position here.
  const std::vector<Symbol>& symbols() const { return symbols_; }
  egraph::ClassId Add(egraph::EGraph& graph, Kind kind, std::string text,
                      std::initializer_list<egraph::ClassId> children = {});

  // Text that reads back as the same term.
  std::string Print(const egraph::Expr& term) const;
  std::string Label(egraph::Payload payload) const;

  // The name of a rule that is read the other way.
  static std::string Reversed(const std::string& rule);

 private:
  using Variables = absl::flat_hash_map<std::string, uint32_t>;

  egraph::Payload Intern(const Symbol& symbol);

  // Reads the children with `read`, and makes the node with `make(op, payload, children)`.
  template <typename Read, typename Make>
  absl::StatusOr<uint32_t> ReadNode(const syntax::Expr& expr, Read read, Make make);

  absl::StatusOr<uint32_t> AddTerm(const syntax::Expr& expr, egraph::Expr& term);
  absl::StatusOr<uint32_t> AddPattern(const syntax::Expr& expr, bool binds, Variables& variables,
                                      egraph::Pattern& pattern);
  absl::StatusOr<uint32_t> AddSketch(const syntax::Expr& expr, bool exact, egraph::Sketch& sketch);
  absl::StatusOr<egraph::Rule> MakeRule(std::string name, const syntax::Expr& left,
                                        const syntax::Expr& right,
                                        std::span<const syntax::Expr> conditions,
                                        const Holds& holds);

  // In parentheses if it binds more loosely than `level`.
  void Print(const egraph::Expr& term, uint32_t position, int level, std::string& text) const;

  std::vector<Symbol> symbols_;
  absl::flat_hash_map<Symbol, egraph::Payload> payloads_;
};

}  // namespace sketchsat::cli
