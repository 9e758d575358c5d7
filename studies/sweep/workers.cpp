#include "studies/sweep/workers.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

#include "studies/sweep/process.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace tpusim::sweep {
namespace {

// Repeats a send() or recv() until all the bytes have moved. False if the other end has gone.
template <typename Move>
bool move_all(size_t bytes, Move move) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t moved = move(done, bytes - done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

bool send_bytes(const Descriptor& socket, const void* data, size_t bytes) {
  return move_all(bytes, [&](size_t done, size_t left) {
    return send(socket.number(), static_cast<const char*>(data) + done, left, MSG_NOSIGNAL);
  });
}

bool receive_bytes(const Descriptor& socket, void* data, size_t bytes) {
  return move_all(
      bytes, [&](size_t done, size_t left) { return recv(socket.number(), static_cast<char*>(data) + done, left, 0); });
}

std::optional<std::string> receive_answer(const Descriptor& socket) {
  size_t size = 0;
  if (!receive_bytes(socket, &size, sizeof(size))) return std::nullopt;
  std::string answer(size, '\0');
  return receive_bytes(socket, answer.data(), size) ? std::optional(std::move(answer)) : std::nullopt;
}

// The alarm ends the process. Zero cancels it.
void set_alarm(double seconds) {
  constexpr double longest = 1e8;
  constexpr int64_t second = 1'000'000;
  const auto microseconds = static_cast<int64_t>(std::ceil(std::min(seconds, longest) * second));
  itimerval timer{};
  timer.it_value = {.tv_sec = microseconds / second, .tv_usec = static_cast<suseconds_t>(microseconds % second)};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// Nothing may unwind into the frames that the worker inherited.
[[noreturn]] void serve(const Tasks& tasks, const Descriptor& socket) noexcept {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // elsewhere, an orphan ends after its task
#endif
#ifdef __GLIBC__
  // What one task frees is kept for the next, which would otherwise take a page fault for every 4 KiB of it.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
  for (const int signal : {SIGALRM, SIGABRT, SIGSEGV, SIGTERM}) std::signal(signal, SIG_DFL);
  for (size_t task = 0; receive_bytes(socket, &task, sizeof(task));) {
    set_alarm(tasks.time_limit_s);
    const std::string answer = tasks.work(task);
    set_alarm(0);
    const size_t size = answer.size();
    if (!send_bytes(socket, &size, sizeof(size)) || !send_bytes(socket, answer.data(), size)) break;
  }
  _exit(0);
}

class Pool {
 public:
  Pool(const Tasks& tasks, int cores) : tasks_(tasks), cores_(cores), workers_(std::min<size_t>(cores, tasks.count)) {}

  void run() {
    for (Worker& worker : workers_) assign(worker);
    std::vector<pollfd> sockets(workers_.size());
    while (ended_ < tasks_.count) {
      std::ranges::transform(workers_, sockets.begin(), [](const Worker& worker) {
        return pollfd{.fd = worker.socket.number(), .events = POLLIN};
      });
      if (!wait_for_any(sockets)) return;
      for (size_t index = 0; index < workers_.size(); ++index) {
        if (sockets[index].revents != 0) collect(workers_[index]);
      }
    }
  }

 private:
  struct Worker {
    Child process;
    Descriptor socket;
    size_t task = 0;
  };

  void start(Worker& worker) {
    std::array ends{-1, -1};
    const bool is_connected = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0;
    worker.socket = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    std::fflush(nullptr);
    const pid_t id = is_connected ? fork() : -1;
    if (id < 0) refuse("cannot start a worker process: {}; give --jobs a smaller number", std::strerror(errno));
    if (id == 0) {
      for (Worker& each : workers_) each.socket.close();
      limit_usable_cores(std::min(cores_, usable_cores()) / static_cast<int>(workers_.size()));
      serve(tasks_, far_end);
    }
    worker.process = Child(id);
  }

  void assign(Worker& worker) {
    if (begun_ == tasks_.count) return worker.socket.close();
    if (worker.socket.number() < 0) start(worker);
    worker.task = begun_++;
    // If it has died meanwhile, the next poll says so.
    send_bytes(worker.socket, &worker.task, sizeof(worker.task));
  }

  void collect(Worker& worker) {
    const size_t task = worker.task;
    const std::optional<std::string> answer = receive_answer(worker.socket);
    ++ended_;
    if (!answer) {
      worker.socket.close();
      tasks_.lost(task, reason_for(worker.process.wait()));
    }
    assign(worker);
    if (answer) tasks_.answered(task, *answer);
  }

  [[nodiscard]] std::string reason_for(int status) const {
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGALRM) return "its process " + describe_end(status);
    return fmt::format("it took longer than the limit of {:g} s; raise --time-limit", tasks_.time_limit_s);
  }

  const Tasks& tasks_;
  int cores_;
  std::vector<Worker> workers_;
  size_t begun_ = 0;
  size_t ended_ = 0;
};

}  // namespace

void run_in_workers(const Tasks& tasks, int workers) { Pool(tasks, workers).run(); }

}  // namespace tpusim::sweep
