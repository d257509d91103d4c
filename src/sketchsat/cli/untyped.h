#pragma once

#include <cstddef>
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
// numbers and operators mean nothing but what the rules say.
class UntypedLanguage {
 public:
  absl::StatusOr<egraph::Expr> ReadTerm(Source source);
  absl::StatusOr<std::vector<egraph::Rule>> ReadRules(Source source);
  absl::StatusOr<egraph::Sketch> ReadSketch(Source source);

  // Text that reads back as the same term.
  std::string Print(const egraph::Expr& term) const;
  std::string Label(const egraph::Node& node) const;

  // The name of a rule that is read the other way.
  static std::string Reversed(const std::string& rule);

 private:
  using Kind = syntax::Expr::Kind;
  // How it is written, and its number of children. Its position in symbols_ is a node's payload.
  using Symbol = std::tuple<Kind, std::string, size_t>;
  using Variables = absl::flat_hash_map<std::string, uint32_t>;

  // Reads the children with `read`, and makes the node with `make(op, payload, children)`.
  template <typename Read, typename Make>
  absl::StatusOr<uint32_t> ReadNode(const syntax::Expr& expr, Read read, Make make);

  absl::StatusOr<uint32_t> AddTerm(const syntax::Expr& expr, egraph::Expr& term);
  absl::StatusOr<uint32_t> AddPattern(const syntax::Expr& expr, bool binds, Variables& variables,
                                      egraph::Pattern& pattern);
  absl::StatusOr<uint32_t> AddSketch(const syntax::Expr& expr, egraph::Sketch& sketch);
  absl::StatusOr<egraph::Rule> MakeRule(std::string name, const syntax::Expr& left,
                                        const syntax::Expr& right);

  // In parentheses if it binds more loosely than `level`.
  void Print(const egraph::Expr& term, uint32_t position, int level, std::string& text) const;

  std::vector<Symbol> symbols_;
  absl::flat_hash_map<Symbol, egraph::Payload> payloads_;
};

}  // namespace sketchsat::cli
