#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sketchsat::egraph {

// What the system says of memory. PeakResidentBytes is declared in limits.h.

size_t ResidentBytes();

// The limit of a budget that is given none: half of what the process may have.
size_t DefaultMemoryBytes();

// The least memory limit of a process's control groups and of all above them, in version 1 or 2;
// SIZE_MAX if there is none. `membership` is the text of its /proc/PID/cgroup, and `mount` is the
// folder of the groups.
size_t ControlGroupBytes(std::string_view membership, const std::string& mount = "/sys/fs/cgroup");

}  // namespace sketchsat::egraph
