// Talks to another program in lines of text.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim::sweep {

// Runs a program, which no shell reads, with `input` on its standard input. Passes on each line of its standard output
// as it comes, and returns how the program ended, in words. Its standard error is this process's.
std::string run_filter(std::vector<std::string> command, std::string_view input,
                       const std::function<void(const std::string& line)>& take_line);

}  // namespace tpusim::sweep
