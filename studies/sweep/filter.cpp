#include "studies/sweep/filter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "studies/sweep/process.hpp"
#include "support/error.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): no header has it on macOS

namespace tpusim::sweep {
namespace {

struct Pipe {
  Descriptor source;
  Descriptor sink;
};

Pipe make_pipe() {
  std::array ends{-1, -1};
  if (pipe(ends.data()) != 0) refuse("cannot make a pipe: {}", std::strerror(errno));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Child spawn(std::vector<std::string>& command, Descriptor input, Descriptor output) {
  std::vector<char*> words(command.size() + 1);
  for (size_t index = 0; index < command.size(); ++index) words[index] = command[index].data();
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output.number(), STDOUT_FILENO);
  pid_t id = 0;
  const int error = posix_spawnp(&id, words[0], &streams, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) refuse("cannot start {}: {}", command[0], std::strerror(error));
  return Child(id);
}

// Takes from `input` what the pipe has room for, or all of it if nobody reads any more.
void feed(const Descriptor& sink, std::string_view& input) {
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  const ssize_t written = write(sink.number(), input.data(), input.size());
  const bool may_retry = errno == EAGAIN || errno == EINTR;
  std::signal(SIGPIPE, previous);
  if (written >= 0 || !may_retry) input.remove_prefix(written >= 0 ? written : input.size());
}

}  // namespace

std::string run_filter(std::vector<std::string> command, std::string_view input,
                       const std::function<void(const std::string& line)>& take_line) {
  Pipe requests = make_pipe();
  Pipe replies = make_pipe();
  Child program = spawn(command, std::move(requests.source), std::move(replies.sink));
  // It may stop reading until its replies are read.
  fcntl(requests.sink.number(), F_SETFL, O_NONBLOCK);

  std::string line;
  std::array<char, 1 << 16> chunk;
  while (true) {
    if (input.empty()) requests.sink.close();
    std::vector<pollfd> ends{{.fd = requests.sink.number(), .events = POLLOUT},
                             {.fd = replies.source.number(), .events = POLLIN}};
    if (!wait_for_any(ends)) return "was interrupted";
    if (ends[0].revents != 0) feed(requests.sink, input);
    if (ends[1].revents == 0) continue;
    const ssize_t count = read(replies.source.number(), chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    for (const char letter : std::string_view(chunk.data(), count)) {
      if (letter == '\n') {
        take_line(std::exchange(line, ""));
      } else {
        line += letter;
      }
    }
  }
  if (!line.empty()) take_line(line);
  requests.sink.close();
  return describe_end(program.wait());
}

}  // namespace tpusim::sweep
