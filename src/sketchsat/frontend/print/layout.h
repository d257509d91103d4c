#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sketchsat::print {

// Text with places where its lines may break. A group stays on one line if it fits, and otherwise
// breaks at all of its own places (Oppen, "Prettyprinting", 1980).
class Layout {
 public:
  void Text(std::string text);
  // A space, or a new line that is indented by `indent` more than the line where the group began.
  void Break(int indent);
  // Likewise, but a new line only if this one is nearly full.
  void Fill(int indent);
  // A new line in any case, unless all is kept on one line.
  void Line(int indent);
  void Open();
  void Close();

  // A width of 0 keeps all on one line.
  std::string Render(int width) const;

 private:
  struct Piece {
    enum class Kind : uint8_t { kText, kBreak, kFill, kOpen, kClose };
    Kind kind = Kind::kText;
    std::string text{};
    int indent = 0;
    int64_t length = 0;  // of a group on one line
  };

  std::vector<Piece> pieces_;
  std::vector<size_t> open_;
  int64_t length_ = 0;
};

}  // namespace sketchsat::print
