#include "driver/report/note.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include "support/json_list.hpp"

namespace tpusim::driver {

Json to_json(const std::vector<Note>& notes) {
  constexpr std::array level_names{"info", "good", "caution", "bad"};
  return json_list(notes, [&](const Note& note) -> Json {
    return {{"kind", note.kind}, {"level", level_names[static_cast<size_t>(note.level)]}, {"text", note.text}};
  });
}

}  // namespace tpusim::driver
