#pragma once

#include <span>
#include <string_view>

namespace sketchsat {

struct LibraryFile {
  std::string_view name;
  std::string_view text;
};

// The `.rules` files of this folder, which the build embeds.
std::span<const LibraryFile> LibraryFiles();

}  // namespace sketchsat
