#include "driver/report/note.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace tpusim::driver {

Json to_json(const std::vector<Note>& notes) {
  constexpr std::array level_names{"info", "good", "caution", "bad"};
  Json list = Json::array();
  for (const Note& note : notes)
    list.push_back({{"kind", note.kind}, {"level", level_names[static_cast<size_t>(note.level)]}, {"text", note.text}});
  return list;
}

}  // namespace tpusim::driver
