// Declares each command of the table.
#pragma once

#include "cli/arguments/command.hpp"

namespace tpusim::cli {

#define COMMAND(name) Command name##_command();
#include "cli/commands/commands.def"
#undef COMMAND

}  // namespace tpusim::cli
