#include "studies/sweep/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "studies/sweep/interruption.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

Child::~Child() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  wait();
}

int Child::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

std::string describe_end(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("ended with status {}", WEXITSTATUS(status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

bool wait_for_any(std::vector<pollfd>& descriptors) {
  // A signal that comes just before poll() does not wake it.
  constexpr int longest_wait_ms = 200;
  for (int ready = 0; !is_interrupted();) {
    if (ready > 0) return true;
    ready = poll(descriptors.data(), descriptors.size(), longest_wait_ms);
    if (ready < 0 && errno != EINTR) refuse("cannot wait for the sweep's processes: {}", std::strerror(errno));
  }
  return false;
}

}  // namespace tpusim::sweep
