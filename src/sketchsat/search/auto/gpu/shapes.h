#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <vector>

#include "sketchsat/search/auto/gpu/shape_writer.h"

namespace sketchsat::autoloops {

// What the loops around a band have left to it of a GPU.
struct GpuRoom {
  enum class Level : uint8_t {
    kDevice,  // it may launch kernels, or has dimensions left of one without work-groups
    kGroup,
    kWarp,
    kItem,
  };
  Level level = Level::kDevice;
  std::bitset<3> taken{};  // the dimensions of mapGlobal loops
};

// A way to run a band.
struct GpuShape {
  Team team;
  // Gives the band's loops around what stands below them.
  std::function<Outline(Outline below, ParamNames& params)> write;
};

// The ways that the band's strides suggest, the most promising first. They refer to the band.
std::vector<GpuShape> GpuShapesOf(const GpuBand& band, GpuRoom room);

// The band's loops in their order, with the team along the one whose accesses lie closest.
Outline SharedByTeam(const GpuBand& band, Team team, Outline below);

}  // namespace sketchsat::autoloops
