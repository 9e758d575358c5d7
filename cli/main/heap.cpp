// Sets up the executable's heap. Page faults would otherwise be much of a small run's time.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>

namespace {

// A reference allocates and frees the same few megabytes over and over. By default they go back to the system each
// time.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

// Only a hint. A page still takes no memory until it is used.
void start_with_huge_pages() {
  constexpr size_t huge_page = 2 << 20;
  constexpr size_t bytes = 30 << 20;
  // malloc writes to its first page at once, so that one is kept just short of the first huge page.
  const auto page = static_cast<size_t>(getpagesize());
  sbrk(static_cast<intptr_t>(huge_page - (reinterpret_cast<uintptr_t>(sbrk(0)) + page) % huge_page));
  char* const start = static_cast<char*>(sbrk(0)) + page;
  void* volatile const block = std::malloc(bytes);  // volatile, or the compiler drops the pair of calls
  madvise(start, bytes, MADV_HUGEPAGE);
  std::free(block);
}

void set_up_heap() {
  keep_freed_memory();
  start_with_huge_pages();
}

// This runs before the libraries start up, since SystemC's start-up clears 3 MB.
[[gnu::section(".preinit_array"), gnu::used]] void (*const first_call)() = set_up_heap;

}  // namespace
#endif
