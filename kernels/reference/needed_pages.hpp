// How much of a paged cache a result needs: the pages that hold a token which some query sees.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "isa/settings.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::reference {

bool reads_paged_cache(std::string_view name);

// By the name of each input that is stored in pages. A page that sequences share counts once. Only the integer tables
// need their values. Refuses inputs that do not suit the reference.
std::map<std::string, int64_t> bytes_in_needed_pages(std::string_view name, const Tensors& inputs,
                                                     const Settings& settings);

}  // namespace tpusim::reference
