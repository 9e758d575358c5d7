// Runs the executable as a user would.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/files.hpp"

namespace tpusim::testing {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs a shell command in the folder, where `tpusim` is the executable under test.
inline Finished shell(const ScratchFolder& folder, const std::string& command) {
  const ScratchFolder streams;
  const std::string script = streams.write(
      "script", "cd '" + folder.path().string() + "'\ntpusim() { '" TPUSIM_EXECUTABLE "' \"$@\"; }\n" + command);
  const int status =
      std::system(("sh '" + script + "' >'" + streams / "out" + "' 2>'" + streams / "err" + "'").c_str());
  return {WEXITSTATUS(status), read_file(streams / "out"), read_file(streams / "err")};
}

inline Finished shell(const std::string& command) { return shell(ScratchFolder(), command); }

inline Json json_of(const Finished& finished) {
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return Json::parse(finished.out);
}

}  // namespace tpusim::testing
