# Run at build time by tpusim_embed(): writes the files that LIST_FILE names into OUTPUT, as C++.
set(rows "")
macro(embed name path)
  file(READ "${path}" bytes HEX)
  file(SIZE "${path}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "      {R\"(${name})\", {\"${bytes}\", ${size}}},\n")
endmacro()
include("${LIST_FILE}")

file(WRITE "${OUTPUT}" "#include \"support/embedded.hpp\"

std::span<const tpusim::EmbeddedFile> tpusim::embedded_files() {
  static const std::initializer_list<EmbeddedFile> files{
${rows}  };
  return files;
}
")
