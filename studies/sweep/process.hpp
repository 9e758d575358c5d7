// Child processes and their descriptors, which end with their owner.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

namespace tpusim::sweep {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }  // -1 once closed, which poll() passes over
  void close();

 private:
  int number_;
};

// Killed on destruction, unless it has been waited for.
class Child {
 public:
  explicit Child(pid_t id = 0) : id_(id) {}
  Child(Child&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Child& operator=(Child&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Child();

  // Returns the status, as waitpid() gives it.
  int wait();

 private:
  pid_t id_;
};

// "ended with status 1", "was ended by signal 11 (Segmentation fault)"
std::string describe_end(int status);

// Waits until one of them is ready. False if the sweep is interrupted first.
[[nodiscard]] bool wait_for_any(std::vector<pollfd>& descriptors);

}  // namespace tpusim::sweep
