// The halves of a layer. Each takes one chip's part of the normed tokens, and gives its part of their update.
#pragma once

#include "studies/transformer/step/writer.hpp"

namespace tpusim::transformer {

ArrayId write_attention(Writer& writer, ArrayId x, const LayerKind& kind);
ArrayId write_mlp(Writer& writer, ArrayId x, const LayerKind& kind);

}  // namespace tpusim::transformer
