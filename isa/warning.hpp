// Something that is doubtful about a kernel or its job, but does not stop the run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

enum class WarningKind : uint8_t {
#define WARNING(name, source) name,
#include "isa/warnings.def"
#undef WARNING
};

std::string_view name(WarningKind kind);
// Who objects: "tpu_compiler", which would refuse the kernel, the kernel "checker", or the "job"'s reader.
std::string_view source_of(WarningKind kind);

struct FileLine {
  std::string file;
  int line = 0;  // from 1; 0 when there is none
  bool operator==(const FileLine&) const = default;
};

struct Warning {
  WarningKind kind = WarningKind::ignored_key;
  std::string message;
  FileLine where;
  std::string moment;          // "grid step (i=2), cycle 2290", or "" if it did not arise in a run
  std::string subject;         // the tensor or buffer that it is about, or ""
  std::vector<Warning> alike;  // those that were folded into it

  // "FILE:LINE: message", then the places of those alike, and the moment on a line of its own.
  [[nodiscard]] std::string text() const;
};

// Keeps one warning of each kind, into which the later ones are folded.
class FoldedWarnings {
 public:
  // Whether a warning at this place would add anything. It saves wording one that repeats at every grid step.
  [[nodiscard]] bool is_new(WarningKind kind, const FileLine& where, std::string_view subject) const;
  void add(Warning warning);
  [[nodiscard]] const std::vector<Warning>& list() const { return warnings_; }

 private:
  std::vector<Warning> warnings_;
};

}  // namespace tpusim
