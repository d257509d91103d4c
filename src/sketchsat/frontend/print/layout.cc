#include "sketchsat/frontend/print/layout.h"

#include <algorithm>
#include <utility>

namespace sketchsat::print {
namespace {

constexpr int64_t kNeverFits = 1 << 20;
constexpr int kRoomForItem = 14;

}  // namespace

void Layout::Text(std::string text) {
  length_ += std::ssize(text);
  pieces_.push_back({.text = std::move(text)});
}

void Layout::Break(int indent) {
  ++length_;
  pieces_.push_back({.kind = Piece::Kind::kBreak, .indent = indent});
}

void Layout::Fill(int indent) {
  Break(indent);
  pieces_.back().kind = Piece::Kind::kFill;
}

void Layout::Line(int indent) {
  length_ += kNeverFits;
  Break(indent);
}

void Layout::Open() {
  open_.push_back(pieces_.size());
  pieces_.push_back({.kind = Piece::Kind::kOpen, .length = -length_});
}

void Layout::Close() {
  pieces_[open_.back()].length += length_;
  open_.pop_back();
  pieces_.push_back({.kind = Piece::Kind::kClose});
}

std::string Layout::Render(int width) const {
  struct Group {
    int indent;
    bool is_broken;
  };
  std::vector<Group> groups = {{0, width > 0}};
  std::string text;
  int64_t line_start = 0;
  int line_indent = 0;
  for (const Piece& piece : pieces_) {
    if (piece.kind == Piece::Kind::kText) {
      text += piece.text;
    } else if (piece.kind == Piece::Kind::kOpen) {
      groups.push_back(
          {line_indent, width > 0 && std::ssize(text) - line_start + piece.length > width});
    } else if (piece.kind == Piece::Kind::kClose) {
      groups.pop_back();
    } else if (groups.back().is_broken && (piece.kind == Piece::Kind::kBreak ||
                                           std::ssize(text) - line_start + kRoomForItem > width)) {
      line_indent = std::min(groups.back().indent + piece.indent, width * 2 / 3);
      line_start = std::ssize(text) + 1;
      text += "\n" + std::string(line_indent, ' ');
    } else {
      text += ' ';
    }
  }
  return text;
}

}  // namespace sketchsat::print
