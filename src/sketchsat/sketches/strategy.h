#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sketchsat/frontend/syntax.h"
#include "sketchsat/sketches/parse/names.h"

namespace sketchsat {

// A stage's strategy. It stays syntax until it runs, since only the step that a parameter is handed
// to tells whether that is a strategy, a loop, a size or a sketch.
struct Strategy {
  using Files = std::deque<syntax::SketchFile>;
  using Named = std::map<std::string, const syntax::NamedSketch*, std::less<>>;

  // What the files have declared so far.
  struct Scope {
    std::shared_ptr<const Files> files;  // all else points into them
    Named strategies;
    SketchNames names;
  };

  const syntax::Expr* body;
  std::shared_ptr<const Scope> scope;
};

}  // namespace sketchsat
