// Blocked attention in f32 with nothing simulated: what the arithmetic alone costs on this host.
// Usage: eigen_attention HEADS LENGTH BLOCK
#include <Eigen/Core>
#include <cmath>
#include <cstdio>
#include <limits>
#include <string>

namespace {

constexpr int head_dim = 128;
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix attend(const Matrix& q, const Matrix& k, const Matrix& v, Eigen::Index block) {
  const float scale = 1 / std::sqrt(float{head_dim});
  Matrix out = Matrix::Zero(q.rows(), head_dim);
  Matrix scores(block, block);
  for (Eigen::Index i = 0; i < q.rows(); i += block) {
    auto sums = out.middleRows(i, block);
    Eigen::ArrayXf largest = Eigen::ArrayXf::Constant(block, std::numeric_limits<float>::lowest());
    Eigen::ArrayXf total = Eigen::ArrayXf::Zero(block);
    for (Eigen::Index j = 0; j < k.rows(); j += block) {
      scores.noalias() = scale * q.middleRows(i, block) * k.middleRows(j, block).transpose();
      for (Eigen::Index row = 0; row < block; ++row) {
        const float top = std::max(largest[row], scores.row(row).maxCoeff());
        const float shrink = std::exp(largest[row] - top);
        scores.row(row) = (scores.row(row).array() - top).exp();
        total[row] = shrink * total[row] + scores.row(row).sum();
        sums.row(row) *= shrink;
        largest[row] = top;
      }
      sums.noalias() += scores * v.middleRows(j, block);
    }
    sums.array().colwise() /= total;
  }
  return out;
}

// Far cheaper than random numbers, so that the time is all attention's.
Matrix patterned(Eigen::Index rows, int seed) {
  return Matrix::NullaryExpr(rows, head_dim, [seed](Eigen::Index row, Eigen::Index column) {
    return static_cast<float>((row * 37 + column * 101 + seed) % 256) / 128 - 1;
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 || std::stoi(argv[2]) % std::stoi(argv[3]) != 0) {
    std::fputs("Usage: eigen_attention HEADS LENGTH BLOCK, where BLOCK divides LENGTH\n", stderr);
    return 2;
  }
  const int length = std::stoi(argv[2]);
  double checksum = 0;
  for (int head = 0; head < std::stoi(argv[1]); ++head) {
    const Matrix q = patterned(length, head);
    checksum += attend(q, patterned(length, head + 85), patterned(length, head + 170), std::stoi(argv[3])).sum();
  }
  std::printf("%g\n", checksum);
}
