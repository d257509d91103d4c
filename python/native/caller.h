// The path of a call, from Python's arguments to the generated function and back.
#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "python/native/function.h"
#include "python/native/interface.h"
#include "python/native/values.h"
#include "sketchsat/codegen/passing.h"

namespace sketchsat::python {

// The base of sketchsat.Kernel. What changes in it is guarded by the GIL.
class Caller {
 public:
  Caller(Interface interface, Function dense);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  // `self` is the Python object that holds this. Its `_variant` compiles the code for arrays that
  // are not dense and apart.
  nanobind::object Call(nanobind::handle self, const nanobind::args& arguments,
                        const nanobind::kwargs& keywords);

 private:
  // Remembers the last answer, since most calls have the shapes of the one before.
  std::shared_ptr<const Dimensions> DimensionsOf(std::span<const Layout* const> arrays,
                                                 const SizeValues& given);

  // The code that takes arrays in this way, or else the dense code.
  const Function& FunctionFor(nanobind::handle self, const Passing& passing);

  Interface interface_;
  Values values_;
  Function dense_;
  using Names = std::vector<std::string>;
  std::map<std::pair<Names, Names>, Function> variants_;

  absl::InlinedVector<int64_t, 16> last_lengths_;
  SizeValues last_given_;
  std::shared_ptr<const Dimensions> last_dimensions_;
};

}  // namespace sketchsat::python
