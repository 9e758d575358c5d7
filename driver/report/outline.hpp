// Tells whether the viewer can show a JSON document. Its rules are the viewer's own, viz/src/data/outlines.json.
#pragma once

#include <istream>
#include <string>

namespace tpusim::driver {

// Reads the stream to its end, and refuses a document that is cut short, foreign, of a newer format or lacks a field.
// It keeps none of a trace's events, which may be larger than memory.
void check_document(std::istream& stream, const std::string& name);

}  // namespace tpusim::driver
