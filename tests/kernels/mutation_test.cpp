// Small edits to the library's kernels must not pass verification, unless equivalent_mutants.txt says why they may.
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/files.hpp"

namespace tpusim::testing {
namespace {

// Each has several blocks, the last of them partial, and its options switched on.
std::vector<std::string> mutated_jobs() {
  const std::string heads = R"("q_heads": 4, "kv_heads": 2, "head_dim": 32)";
  const std::string dense = R"("shape": {"batch": 2, "q_len": 300, "kv_len": 300, )" + heads + "}";
  const std::string blocks = R"("tiling": {"block_q": 128, "block_kv": 128})";
  const std::string chunks = R"("tiling": {"block_q": 128, "block_kv": 256, "block_kv_compute": 128})";
  const std::string longer = R"("shape": {"batch": 2, "q_len": 400, "kv_len": 400, )" + heads + "}";
  const std::string masked = R"("params": {"causal": true, "sliding_window": 130, "soft_cap": 30})";
  const std::string segments = R"("inputs": {"q_segment_ids": true, "kv_segment_ids": true)";
  const std::string pages = R"("page_size": 8, "pages_per_sequence": 6, )" + heads;
  const std::string matrix = R"("shape": {"rows": 44, "cols": 300}, "tiling": {"block_rows": 16)";
  const std::string elements = matrix + R"(, "block_cols": 128})";
  const std::string product = R"("shape": {"m": 140, "k": 300, "n": 140},
                                 "tiling": {"block_m": 128, "block_k": 128, "block_n": 128})";
  const std::string groups =
      R"("shape": {"m": 76, "k": 300, "n": 140}, "inputs": {"group_sizes": [0, 32, 5, 0, 1, 38, 0]},
                                "tiling": {"block_m": 16, "block_k": 128, "block_n": 128})";
  const std::string tokens = R"("shape": {"rows": 44, "experts": 24, "k": 3}, "tiling": {"block_rows": 16})";
  const std::string small_heads =
      R"("shape": {"batch": 2, "q_len": 260, "kv_len": 260, "q_heads": 4, "kv_heads": 2, "head_dim": 8}, )";
  return {
      R"("flash_attention", )" + dense + ", " + blocks + ", " + masked,
      R"("flash_attention", )" + longer + ", " + chunks + ", " + segments + R"(, "bias": true})",
      R"("splash_attention", )" + dense + ", " + blocks + ", " + masked,
      R"("splash_attention", )" + longer + ", " + chunks + ", " + segments + "}",
      R"("splash_attention", )" + longer + ", " + chunks + ", " + masked,
      R"("flash_attention_backward", )" + dense + ", " + blocks + ", " + masked,
      R"("naive_attention", "tiling": {"block_q": 128, "block_kv": 128, "block_q_mix": 128, "block_kv_mix": 128}, )" +
          dense + ", " + masked,
      R"("paged_attention", "chip": "v5p", "shape": {"batch": 3, )" + pages + R"(}, "inputs": {"lengths": [32, 48, 0]},
         "params": {"dtype": "f32", "precision": "highest"}, "tiling": {"pages_per_compute_block": 4})",
      R"("ragged_paged_attention", "shape": {"max_tokens": 16, "page_size": 8, "pages_per_sequence": 3, "q_heads": 16,
         "kv_heads": 16, "head_dim": 32}, "inputs": {"kv_lens": [24, 0, 16, 9], "q_lens": [8, 0, 1, 7]},
         "params": {"k_scale": 0.5}, "tiling": {"num_kv_pages_per_block": 2, "num_queries_per_block": 8})",
      R"("paged_attention", "shape": {"batch": 5, )" + pages + R"(}, "inputs": {"lengths": [33, 0, 48, 16, 1]},
         "params": {"sliding_window": 20, "kv_dtype": "i8"}, "tiling": {"pages_per_compute_block": 2})",
      R"("multi_query_paged_attention", "shape": {"batch": 4, "q_len": 9, )" + pages + R"(},
         "inputs": {"lengths": [33, 0, 48, 17]},
         "tiling": {"num_kv_pages_per_compute_block": 2, "num_queries_per_compute_block": 4})",
      R"("ragged_paged_attention", "shape": {"max_tokens": 32, )" + pages + R"(},
         "inputs": {"kv_lens": [33, 5, 48, 17], "q_lens": [8, 1, 13, 7]},
         "tiling": {"num_kv_pages_per_block": 2, "num_queries_per_block": 8})",
      R"("fast_flash_attention", )" + dense + ", " + blocks + ", " + masked,
      R"("fast_flash_attention", "shape": {"batch": 2, "q_len": 300, "kv_len": 300, "q_heads": 8, "kv_heads": 2,
         "head_dim": 32}, "tiling": {"block_q": 256, "block_kv": 256, "block_kv_compute": 128},
         "params": {"causal": true}, )" +
          segments + "}",
      R"("fast_paged_attention", "shape": {"batch": 6, )" + pages + R"(}, "inputs": {"lengths": [33, 0, 48, 16, 1, 41]},
         "params": {"sliding_window": 26, "kv_dtype": "i8", "megacore_mode": "batch"},
         "tiling": {"pages_per_compute_block": 2, "block_heads": 1})",
      R"("fast_paged_attention", "shape": {"batch": 4, )" + pages + R"(}, "inputs": {"lengths": [48, 25, 0, 7]},
         "tiling": {"pages_per_compute_block": 3})",
      R"("matmul", "params": {"activation": "gelu"}, "inputs": {"bias": true}, )" + product,
      R"("weight_gradient", )" + product,
      R"("matmul", "params": {"weight_dtype": "i8", "activation_dtype": "i8", "transpose_b": true}, )" + product,
      R"("matmul", "params": {"weight_dtype": "i4", "scale_block": 32}, )" + product,
      R"("matmul", "params": {"weight_dtype": "fp8_e4m3", "activation_dtype": "fp8_e4m3", "scale_block": 128},
         "shape": {"m": 260, "k": 300, "n": 140}, "tiling": {"block_m": 128, "block_n": 128})",
      R"("matmul", "params": {"weight_dtype": "i8", "activation_dtype": "fp8_e4m3"},
         "shape": {"m": 32, "k": 2100, "n": 8})",
      R"("grouped_matmul", )" + groups,
      R"("grouped_matmul", "params": {"weight_dtype": "i8", "activation_dtype": "i8", "transpose_b": true}, )" + groups,
      R"("grouped_weight_gradient", )" + groups,
      R"("grouped_weight_gradient", "shape": {"m": 48, "k": 256, "n": 256}, "inputs": {"group_sizes": [20, 0, 28]},
         "params": {"variant": "tokamax"},
         "tiling": {"block_m": 16, "block_k": 128, "block_n": 128, "input_buffer_count": 3})",
      R"("grouped_weight_gradient", "shape": {"m": 16, "k": 256, "n": 256}, "inputs": {"group_sizes": [9, 7, 0]},
         "params": {"variant": "tokamax"},
         "tiling": {"block_m": 16, "block_k": 128, "block_n": 128, "input_buffer_count": 3})",
      R"("top_k_routing", "params": {"scoring": "sigmoid", "scale": 2.5, "expert_groups": 4, "kept_groups": 2},
         "inputs": {"bias": true}, )" +
          tokens,
      R"("top_k_routing", "params": {"normalize": false}, )" + tokens,
      R"("mla_decode", "chip": "v5p", "shape": {"batch": 6, "q_heads": 9, "latent_dim": 32, "rope_dim": 16,
         "page_size": 8, "pages_per_sequence": 6}, "inputs": {"lengths": [33, 15, 0, 48, 32, 1]},
         "params": {"kv_scale": 0.5}, "tiling": {"pages_per_compute_block": 2})",
      R"("splash_attention_backward", )" + small_heads + blocks + ", " + masked,
      R"("splash_attention_backward", "params": {"causal": true, "sliding_window": 100, "fused": true}, )" +
          small_heads + blocks,
      R"("splash_attention_backward", "inputs": {"q_segment_ids": {"min": 0, "max": 4}, "kv_segment_ids": true},
         "params": {"fused": true}, )" +
          small_heads + chunks,
      R"("splash_attention_backward", "shape": {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 128, "kv_len": 140, "head_dim": 8},
         "params": {"causal": true, "fused": true}, )" +
          blocks,
      R"("softmax", )" + matrix + "}",
      R"("rms_norm", "params": {"residual": true}, )" + matrix + "}",
      R"("layer_norm", )" + matrix + "}",
      R"("norm_backward", "params": {"norm": "layer_norm", "residual": true}, )" + matrix + "}",
      R"("adafactor", "params": {"clip": 0.5}, )" + matrix + "}",
      R"("adam", "params": {"step": 3}, )" + elements,
      R"("activation_backward", "params": {"gated": true}, )" + elements,
      R"("column_sum", )" + elements,
      R"("combine_experts", )" + matrix + "}",
      R"("combine_experts_backward", )" + matrix + "}",
      R"("tiled_sum", )" + elements,
      R"("cross_entropy", "shape": {"rows": 44, "vocab": 300}, "tiling": {"block_rows": 16, "block_vocab": 128})",
  };
}

struct Edit {
  std::regex from;
  std::string to;
};

const std::vector<Edit>& edits() {
  const auto edit = [](const char* from, const char* to) { return Edit{std::regex(from), to}; };
  static const std::vector<Edit> all{
      // comparisons
      edit(" <= ", " < "), edit(" < ", " <= "), edit(" >= ", " > "), edit(" > ", " >= "), edit(" == ", " != "),
      // bounds
      edit(R"( [-+] 1\b)", ""), edit(R"(\bmax\()", "min("), edit(R"(\bmin\()", "max("),
      // indices
      edit(R"(\b[bhijp]\b(?=(, \w+)*\)$))", "0"),
      // terms
      edit(R"( [-+*/] [a-z_]+(\[\.\.\.\])?(?![\w(\[.]))", ""), edit(R"( [+*]= )", " = "), edit(R"( \+ )", " - ")};
  return all;
}

struct Mutant {
  std::string file;
  std::string text;  // of the whole file
  std::string name;  // "flash.tile: the line, as edited"
};

std::vector<Mutant> mutants_of(const compiler::SourceFile& source, const std::set<int>& lines) {
  std::vector<Mutant> mutants;
  std::istringstream stream(source.text);
  std::string line;
  for (size_t number = 1, start = 0; std::getline(stream, line); ++number, start += line.size() + 1) {
    if (!lines.contains(static_cast<int>(number))) continue;
    const std::string code = line.substr(0, line.find('#'));
    for (const Edit& edit : edits()) {
      for (std::sregex_iterator match(code.begin(), code.end(), edit.from); match != std::sregex_iterator(); ++match) {
        const std::string edited = std::string(code).replace(match->position(), match->length(), edit.to);
        mutants.push_back({source.name, std::string(source.text).replace(start, line.size(), edited),
                           std::filesystem::path(source.name).filename().string() + ": " +
                               edited.substr(edited.find_first_not_of(' '))});
      }
    }
  }
  return mutants;
}

using LinesByFile = std::map<std::string, std::set<int>>;

void add_lines_with_instructions(const Program& program, LinesByFile& lines) {
  for (const Stage& stage : program.stages) {
    for (const Instruction& instruction : stage.code)
      lines[program.files.at(instruction.source.file)].insert(instruction.source.line);
  }
}

enum class Fate : uint8_t { unchanged_or_refused, survived, caught };

Fate fate_of(const Mutant& mutant, driver::Job job, const driver::CompiledJob& original) {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "parts");
  const bool is_part = mutant.file.starts_with("kernels/parts/");
  for (const compiler::SourceFile& source : original.sources) {
    const std::string& text = source.name == mutant.file ? mutant.text : source.text;
    if (!source.name.starts_with("kernels/parts/")) {
      job.kernel = folder.write("mutant.tile", text);
    } else if (is_part) {
      folder.write(source.name.substr(source.name.find("parts/")), text);
    }
  }
  try {
    if (driver::compile_job(job).program.stages == original.program.stages) return Fate::unchanged_or_refused;
    const Ran ran = run_job(job, {.simulation = {.max_instructions_per_step = 100'000}});
    return ran.verified() ? Fate::survived : Fate::caught;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::fault ? Fate::caught : Fate::unchanged_or_refused;
  }
}

// A reason starts with "#", and the mutants that it excuses follow.
std::set<std::string> equivalent_mutants() {
  std::istringstream lines(read_file(TPUSIM_SOURCE_DIR "/tests/kernels/equivalent_mutants.txt"));
  std::set<std::string> names;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with('#')) names.insert(line);
  }
  return names;
}

}  // namespace

TEST_CASE("small edits to the library's kernels fail verification") {
  std::vector<std::pair<driver::Job, driver::CompiledJob>> originals;
  LinesByFile lines;
  for (const std::string& keys : mutated_jobs()) {
    const driver::Job job = job_from(R"({"kernel": )" + keys + "}");
    const Ran ran = run_job(job);
    INFO(keys);
    REQUIRE(ran.verified());
    add_lines_with_instructions(ran.compiled.program, lines);
    originals.emplace_back(job, ran.compiled);
  }

  std::map<std::string, Fate> fates;
  for (const auto& [job, compiled] : originals) {
    for (const compiler::SourceFile& source : compiled.sources) {
      for (const Mutant& mutant : mutants_of(source, lines[source.name])) {
        Fate& fate = fates[mutant.name];
        if (fate != Fate::caught) fate = std::max(fate, fate_of(mutant, job, compiled));
      }
    }
  }

  const std::set<std::string> excused = equivalent_mutants();
  std::string unexplained;
  std::string needless;
  int64_t caught = 0;
  for (const auto& [name, fate] : fates) {
    const bool is_excused = excused.contains(name);
    if (fate == Fate::survived && !is_excused) unexplained += name + "\n";
    if (fate != Fate::survived && is_excused) needless += name + "\n";
    caught += fate == Fate::caught ? 1 : 0;
  }
  INFO("These passed verification:\n" << unexplained << "These are excused, yet did not pass:\n" << needless);
  CHECK(unexplained.empty());
  CHECK(needless.empty());
  CHECK(caught > 300);
}

}  // namespace tpusim::testing
