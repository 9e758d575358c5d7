#include "driver/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <istream>
#include <nlohmann/json.hpp>

#include "support/base64.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"

namespace tpusim::driver {
namespace {

constexpr std::string_view content_marker = "<!-- content -->";

std::string_view viewer_file(std::string_view name) {
  return find_embedded(fmt::format("viz/{}", name)).value_or(std::string_view());
}

// Reads the whole document, but keeps only what tells its kind: the rest of a trace may be larger than memory.
Json read_outline(std::istream& stream, const std::string& name) {
  std::string section;
  const auto keeps = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) section = parsed.get<std::string>();
    return depth <= (section == "metadata" ? 2 : 1);
  };
  try {
    return Json::parse(stream, keeps);
  } catch (const Json::exception&) {
    if (section.empty()) refuse("{} is not JSON; give a report, trace or sweep that tpusim wrote", name);
    refuse("{} is cut short or damaged; write it again", name);
  }
}

void check_outline(const Json& outline, const std::string& name) {
  if (outline.contains("traceEvents")) {
    const Json::json_pointer format("/metadata/tpusim_trace");
    if (!outline.contains(format)) refuse("{} is a trace from another program; Perfetto can open it", name);
    check_format(outline[format], name + ": tpusim_trace");
    return;
  }
  constexpr std::array marks{"cycles_by_cause", "points", "a", "step_ms"};
  if (!outline.contains("format") || std::ranges::none_of(marks, [&](auto key) { return outline.contains(key); })) {
    refuse("{} is not a report, trace, sweep or comparison; for a job, use `tpusim run JOB --html FILE`", name);
  }
  check_format(outline["format"], name + ": format");
}

}  // namespace

void write_page(const std::filesystem::path& page, const Json& document) {
  PageWriter writer(page);
  writer.write(document.dump(-1, ' ', false, Json::error_handler_t::replace));
  writer.commit();
}

void write_page_of_file(const std::filesystem::path& page, const std::filesystem::path& document) {
  PageWriter writer(page);
  GzipReader reader(document, [&](std::string_view json) { writer.write(json); });
  std::istream stream(&reader);
  check_outline(read_outline(stream, document.string()), document.string());
  writer.commit();
}

PageWriter::PageWriter(const std::filesystem::path& page)
    : file_(page), gzip_([this](std::string_view bytes) {
        unencoded_ += bytes;
        encode(unencoded_.size() / 3 * 3);
      }) {
  // The viewer comes before its data, so that it can say so if the page is cut short.
  const std::string_view frame = viewer_file("page.html");
  file_.write(frame.substr(0, frame.find(content_marker)));
  file_.write(
      fmt::format("<style>{}</style>\n<script>{}</script>\n", viewer_file("viewer.css"), viewer_file("viewer.js")));
  file_.write(R"(<script id="document" type="text/plain">)");
}

void PageWriter::commit() {
  gzip_.finish();
  encode(unencoded_.size());
  const std::string_view frame = viewer_file("page.html");
  file_.write("</script>");
  file_.write(frame.substr(frame.find(content_marker) + content_marker.size()));
  file_.commit();
}

void PageWriter::encode(size_t bytes) {
  file_.write(base64(std::string_view(unencoded_).substr(0, bytes)));
  unencoded_.erase(0, bytes);
}

}  // namespace tpusim::driver
