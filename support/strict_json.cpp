#include "support/strict_json.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/number_text.hpp"

namespace tpusim {
namespace {

bool needs_quotes(std::string_view word) {
  if (word == "Infinity" || word == "-Infinity" || word == "NaN") return true;
  return word.find_first_of("_kKM") != std::string_view::npos && parse_number(word);
}

class Scanner {
 public:
  Scanner(std::string text, const std::string& file_name) : text_(std::move(text)), file_name_(file_name) {}

  std::string scan() {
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
    return with_quotes();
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
      default: skip_word(); break;
    }
    ++at_;
    previous_ = std::string_view(text_).substr(start, at_ - start);
  }

  void skip_string() {
    for (++at_; at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == '\\') ++at_;
    }
  }

  // Stops on the word's last character.
  void skip_word() {
    const auto is_in_word = [&](size_t at) {
      return std::isalnum(static_cast<unsigned char>(text_[at])) != 0 || text_[at] == '_' || text_[at] == '.' ||
             text_[at] == '-';
    };
    const size_t start = at_;
    while (is_in_word(at_) && is_in_word(at_ + 1)) ++at_;
    if (needs_quotes(std::string_view(text_).substr(start, at_ + 1 - start)))
      quotes_.insert(quotes_.end(), {start, at_ + 1});
  }

  [[nodiscard]] std::string with_quotes() const {
    std::string quoted;
    size_t copied = 0;
    for (const size_t quote : quotes_) {
      quoted.append(text_, copied, quote - copied) += '"';
      copied = quote;
    }
    return quoted.append(text_, copied);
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

  std::string text_;
  const std::string& file_name_;
  size_t at_ = 0;
  std::string_view previous_;                          // the last token
  std::vector<std::set<std::string_view>> open_keys_;  // of each object or list that is open
  std::vector<size_t> quotes_;                         // where one is to be added
};

}  // namespace

std::string strict_json(std::string text, const std::string& file_name) {
  return Scanner(std::move(text), file_name).scan();
}

}  // namespace tpusim
