// Base64, for bytes that must stand in a page as text.
#pragma once

#include <string>
#include <string_view>

namespace tpusim {

// The results for several pieces can be joined if each piece but the last has a multiple of 3 bytes.
std::string base64(std::string_view bytes);

}  // namespace tpusim
