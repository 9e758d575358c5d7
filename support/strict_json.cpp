#include "support/strict_json.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace tpusim {
namespace {

class Scanner {
 public:
  Scanner(std::string& text, const std::string& file_name) : text_(text), file_name_(file_name) {}

  void scan() {
    while (at_ < text_.size()) {
      const std::string_view rest = std::string_view(text_).substr(at_);
      if (rest.starts_with("//") || rest.starts_with('#')) {
        blank_until(std::min(text_.find('\n', at_), text_.size()));
      } else if (rest.starts_with("/*")) {
        const size_t end = text_.find("*/", at_ + 2);
        if (end == std::string::npos) fail("this comment is never closed; end it with */");
        blank_until(end + 2);
      } else if (std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
        ++at_;
      } else {
        take_token();
      }
    }
  }

 private:
  void take_token() {
    const size_t start = at_;
    switch (text_[at_]) {
      case '"': skip_string(); break;
      case ':': note_key(); break;
      case '{':
      case '[':
        if (open_keys_.size() == max_json_depth) fail(fmt::format("nested more than {} deep", max_json_depth));
        open_keys_.emplace_back();
        break;
      case '}':
      case ']':
        if (!open_keys_.empty()) open_keys_.pop_back();
        if (previous_ == ",") text_[previous_.data() - text_.data()] = ' ';
        break;
      case '\0': fail("this is not a text file");
      default: break;
    }
    ++at_;
    previous_ = std::string_view(text_).substr(start, at_ - start);
  }

  void skip_string() {
    for (++at_; at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == '\\') ++at_;
    }
  }

  void note_key() {
    if (open_keys_.empty() || !previous_.starts_with('"')) return;
    if (!open_keys_.back().insert(previous_).second) fail(fmt::format("the key {} is repeated; keep one", previous_));
  }

  void blank_until(size_t end) {
    for (; at_ < end; ++at_) {
      if (text_[at_] != '\n') text_[at_] = ' ';
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    refuse("{}:{}: {}", file_name_, 1 + std::ranges::count(std::string_view(text_).substr(0, at_), '\n'), problem);
  }

  std::string& text_;
  const std::string& file_name_;
  size_t at_ = 0;
  std::string_view previous_;                          // the last token
  std::vector<std::set<std::string_view>> open_keys_;  // of each object or list that is open
};

}  // namespace

std::string strict_json(std::string text, const std::string& file_name) {
  Scanner(text, file_name).scan();
  return text;
}

}  // namespace tpusim
