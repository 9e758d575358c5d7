// The files of one compilation, and errors that point into them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/request.hpp"
#include "compiler/syntax/tree.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {

// An error whose message already says where it is.
class LocatedError : public Error {
 public:
  explicit LocatedError(const std::string& message) : Error(ErrorKind::input, message) {}
};

class Sources {
 public:
  // Drops a byte-order mark and carriage returns. Returns the file's number.
  int add(SourceFile file);

  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  // "kernel.tile:3:14"
  [[nodiscard]] std::string describe(Location location) const;
  // The message, then the line with a caret under the place.
  [[nodiscard]] std::string quote(Location location, std::string_view message) const;
  [[noreturn]] void refuse_at(Location location, std::string_view message) const {
    throw LocatedError(quote(location, message));
  }

 private:
  std::vector<SourceFile> files_;
};

}  // namespace tpusim::compiler
