#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::gpu {

// What the kernels of OpenCL and of CUDA have in common: loops that are spread over work-items,
// unrolled loops, and arrays of which each work-item has a part.
class KernelPrinter : public Printer {
 public:
  // The definitions of all the plan's kernels.
  std::string Kernels();

  Code Element(const BufferRef& buffer, std::span<const Size> indices) override;

 protected:
  KernelPrinter(const Plan& plan, bool (*reserved)(absl::string_view))
      : Printer(plan.function, reserved), plan_(plan) {}

  // That of the kernel in hand.
  virtual std::string Definition() = 0;
  // The work-item's place along an axis, and how many there are along a local one.
  virtual Code Id(int axis) = 0;
  virtual Code Items(int axis) = 0;
  // Whether a group always has the work-items that the plan wants.
  virtual bool HasFixedGroups() const = 0;

  void PrintLoop(const Stmt& stmt) override;
  void PrintUnrolled(const Stmt& stmt);

  // The kernel's buffers, then the sizes and the indices of its host loops. Those have 64 bits
  // whatever the type of an index is, so it prints their conversions.
  std::vector<std::string> Parameters(absl::string_view global, absl::string_view restrict);
  // The dimensions that a private array has for the turns of a work-item: `[2][4]`.
  std::string TurnsOf(const Storage& array);
  // Names the parameter that points to all the copies of an array.
  std::string NameWorkspace(const Storage& array);
  const std::string& WorkspaceOf(const Storage& array) const {
    return workspaces_.at(array.buffer);
  }
  // Where this work-item's copy of an array starts, if all the copies do at `start`. `number` says
  // which group's they are, or which work-item's if there are no groups. It may be empty.
  Code OwnCopy(const Code& start, Code number, const Storage& array);

  size_t number() const { return number_; }
  const Kernel& kernel() const { return plan_.kernels[number_]; }
  // How many times the code in hand is to be copied by unrolling.
  int64_t copies() const { return copies_; }

 private:
  // How many of a loop's steps each work-item takes.
  Code Turns(const Size& steps, int axis);
  void PrintStep(const Stmt& stmt, const std::string& var, bool may_be_past_end);
  void PrintTurns(const Stmt& stmt, int axis);
  void PrintSpread(const Stmt& stmt, int axis);

  const Plan& plan_;
  size_t number_ = 0;
  std::array<std::string, kAxes> turns_;  // the counters of the local loops entered
  int64_t copies_ = 1;
  absl::flat_hash_map<BufferRef, std::string> workspaces_;
};

}  // namespace sketchsat::ir::gpu
