#include "solve/law_basis.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/joint_law.hpp"

namespace pdeid {
namespace {

/// Central differences of `values` in each unknown constant of the known law.
template <class Evaluate>
Matrix slopes_in_constants(const Equation& equation, const Values& constants, Index size, Evaluate values) {
  constexpr double kStep = 1e-5;
  const auto [first, count] = equation.block(ConstantKind::law);
  Matrix slopes = Matrix::Zero(size, count);
  for (int j = 0; j < count; ++j) {
    for (const double step : {kStep, -kStep}) {
      Values moved = constants;
      moved[first + j] += step;
      if (equation.constants()[first + j].unknown)
        slopes.col(j) += Matrix(values(moved)).reshaped() / (2 * step);
    }
  }
  return slopes;
}

}  // namespace

LawBasis::LawBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Ranges& needed,
                   kernels::Width width, const PlaneCounts& counts, const std::optional<Turn>& turn)
    : LineBasis(equation, hidden, needed, width, counts, turn),
      alphas_(equation),
      reactions_(reaction_matrix(equation)),
      share_(network_share(equation.problem().model)),
      to_output_(for_each_line(line_to_output())),
      from_output_(for_each_line(project(hidden_layers().features(nodes())))),
      known_nodes_(nodes()) {
  const Model& model = equation.problem().model;
  // A formula may have a pole in the margins, which would spoil its whole fit.
  if (joint() && model.known_law) {
    known_nodes_ = nodes_within(inner_ranges());
    known_fit_ = fit_within(inner_ranges(), Matrix::Identity(nodes().rows(), nodes().rows()));
  }
  Matrix pin_points(model.pins.size(), inputs());
  pin_values_ = Vector::Zero(pin_points.rows() * lines());
  for (Index i = 0; i < pin_points.rows(); ++i) {
    pin_points(i) = equation.scaling().scaled(model.pins[i].u);
    pin_values_(i) = model.pins[i].f / equation.scaling().rate();
  }
  at_pins_ = for_each_line(at(pin_points));
}

LawNetwork LawBasis::network(const Vector& law) const {
  LawNetwork result = hidden_layers();
  result.set_output(line_to_output() * law.head(line_size()));
  return result;
}

Matrix LawBasis::mixing(const Values& constants) const {
  return kronecker(alphas_.mixing(constants), reactions_);
}

Matrix LawBasis::to_species() const {
  return kronecker(Matrix::Identity(alphas_.size(), alphas_.size()), reactions_);
}

Matrix LawBasis::lift(const Matrix& factor, const Vector& scales) const {
  const Index each = reactions_.rows();
  Matrix lifted = Matrix::Zero(factor.rows() * lines(), factor.cols() * each * (scales.array() != 0).count());
  for (Index j = 0, column = 0; j < lines(); ++j) {
    if (scales(j / each) == 0) continue;
    lifted.block(j * factor.rows(), column, factor.rows(), factor.cols()) = scales(j / each) * factor;
    column += factor.cols();
  }
  return lifted;
}

LawPrior conditioned(LawPrior prior, const Matrix& rows, const Vector& values) {
  if (rows.rows() == 0) return prior;
  const Matrix reach = rows * prior.factor;
  const Matrix inverse =
      least_squares(reach, Matrix::Identity(reach.rows(), reach.rows()), 1e-10 * reach.norm());
  prior.mean += prior.factor * (inverse * (values - rows * prior.mean));
  prior.factor -= prior.factor * inverse * reach;
  return prior;
}

LawPrior LawBasis::pinned(const Matrix& factor) const {
  return conditioned({.mean = Vector::Zero(size()), .factor = factor}, at_pins_, pin_values_);
}

Matrix LawBasis::known(const Matrix& points, const Values& constants) const {
  const auto& law = equation().problem().model.known_law;
  if (!law) return Matrix::Zero(points.rows(), equation().species());
  const Values given = equation().law_constants(constants);
  const Scaling& scaling = equation().scaling();
  if (!joint()) {
    return finite_values([&](double v) { return law->evaluate(scaling.unscaled(v), given) / scaling.rate(); },
                         points, inner_ranges()[0], "the known law", scaling);
  }
  const auto rates = [&](std::span<const double> inputs, std::span<double> f) {
    law->evaluate_joint(inputs, given, f);
    for (const std::size_t species : law->left_out) f[species] = 0;
  };
  return joint_values(equation(), rates, points, centre_of(needed()), "the known law");
}

Matrix LawBasis::known_slopes(const Matrix& points, const Values& constants) const {
  return slopes_in_constants(equation(), constants, points.rows() * equation().species(),
                             [&](const Values& moved) { return known(points, moved); });
}

double LawBasis::plane_error(const PlaneCounts& counts, const Values& constants) const {
  if (inputs() != 2 || !equation().problem().model.known_law) return 0;
  const auto law = [&](const Matrix& points) { return known(points, constants); };
  return plane_errors(plane_over(ranges(), counts), inner_ranges(), law).sum();
}

PlaneCounts LawBasis::plane_for(const Values& constants) const {
  constexpr double kEnough = 2e-4;
  PlaneCounts best = plane_counts();
  // A change costs a new basis, so it must gain much.
  double least = plane_error(best, constants) / 3;
  if (least < kEnough / 3) return best;
  const int fewest = has_rigid_law(equation().problem().model) ? 8 : 16;
  for (const auto& [many, few] : {kEvenPlane, {100, 20}, {128, 16}, {168, 12}, {256, 8}}) {
    for (const PlaneCounts& counts : {PlaneCounts{many, few}, {few, many}}) {
      const double error = few < fewest ? HUGE_VAL : plane_error(counts, constants);
      if (error < least) std::tie(least, best) = std::pair{error, counts};
    }
  }
  return best;
}

Matrix LawBasis::known_lines(const Matrix& values) const {
  return known_fit_.size() > 0 ? known_fit_ * values : project(values);
}

Matrix LawBasis::known_slopes_as_laws(const Values& constants) const {
  const Matrix slopes = known_slopes(known_nodes_, constants);
  const Matrix to_reactions =
      least_squares(reactions_.transpose(), Matrix::Identity(reactions_.cols(), reactions_.cols()));
  Matrix laws = Matrix::Zero(size(), slopes.cols());
  for (Index j = 0; j < slopes.cols(); ++j) {
    const Matrix by_species = slopes.col(j).reshaped(known_nodes_.rows(), reactions_.cols());
    laws.col(j).head(line_size() * reactions_.rows()) =
        Matrix(known_lines(by_species) * to_reactions.transpose()).reshaped();
  }
  return laws;
}

Matrix LawBasis::known_table(const Values& constants) const {
  if (inputs() > 2) return at_knots() * known_lines(known(known_nodes_, constants));
  return known(joint() ? plane() : Matrix(grid().positions), constants);
}

LawBasis::Known& LawBasis::known_at(const Values& constants) const {
  Values given = equation().law_constants(constants);
  if (!known_ || known_->constants != given) known_ = {std::move(given), known_table(constants)};
  return *known_;
}

const Matrix& LawBasis::known_table_slopes(const Values& constants) const {
  Known& kept = known_at(constants);
  if (!kept.slopes) {
    kept.slopes = slopes_in_constants(equation(), constants, kept.values.size(),
                                      [&](const Values& moved) { return known_table(moved); });
  }
  return *kept.slopes;
}

Matrix LawBasis::in_table(const Matrix& line_values, const Values& constants, int table) const {
  return kronecker(mixing(constants).col(table).transpose(), line_values);
}

Matrix LawBasis::table_lines(const Vector& law, const Values& constants) const {
  const Matrix learnt = lines_of(law) * mixing(constants);
  Known& kept = known_at(constants);
  if (kept.lines.size() == 0) kept.lines = known_lines(known(known_nodes_, constants));
  return learnt + kept.lines.replicate(1, learnt.cols() / kept.lines.cols());
}

Vector LawBasis::tables(const Vector& law, const Values& constants) const {
  const Matrix learnt = at_knots() * (lines_of(law) * mixing(constants));
  const Matrix& given = known_at(constants).values;
  return Matrix(learnt + given.replicate(1, learnt.cols() / given.cols())).reshaped();
}

Matrix LawBasis::alpha_slopes(const Vector& law, const Values& constants, int entry) const {
  return lines_of(law) * kronecker(alphas_.mixing_slope(constants, entry), reactions_);
}

Vector LawBasis::table_change(const Vector& law, const Values& constants, const Vector& change) const {
  Matrix lines = lines_of(change.head(size())) * mixing(constants);
  for (int i = 0; i < equation().alpha_size(); ++i) {
    const Matrix slopes = alpha_slopes(law, constants, i);
    for (Index table = 0; table < lines.cols(); ++table)
      lines.col(table) += change(alpha_index(table, i)) * slopes.col(table);
  }
  const auto [first, count] = equation().block(ConstantKind::law);
  const Vector of_known = known_table_slopes(constants) * change.segment(size() + first, count);
  return Matrix(at_knots() * lines).reshaped() + of_known.replicate(lines.cols() / reactions_.cols(), 1);
}

Vector LawBasis::pull_back(const Vector& law, const Values& constants, const Vector& at_knots) const {
  const Matrix& values = this->at_knots();
  const Matrix lines =
      values.transpose() * Matrix(at_knots.reshaped(values.rows(), equation().table_count()));
  Vector gradient = Vector::Zero(size() + std::ssize(constants));
  gradient.head(size()) = Matrix(lines * mixing(constants).transpose()).reshaped();
  for (int i = 0; i < equation().alpha_size(); ++i) {
    const Matrix slopes = alpha_slopes(law, constants, i);
    for (Index table = 0; table < lines.cols(); ++table)
      gradient(alpha_index(table, i)) += slopes.col(table).dot(lines.col(table));
  }
  const auto [first, count] = equation().block(ConstantKind::law);
  const Matrix& slopes = known_table_slopes(constants);
  gradient.segment(size() + first, count) =
      slopes.transpose() *
      Matrix(at_knots.reshaped(slopes.rows(), at_knots.size() / slopes.rows())).rowwise().sum();
  return gradient;
}

Matrix LawBasis::values_and_slopes(const Values& constants) const {
  Matrix line;
  if (joint()) {
    constexpr double kStep = 1e-3;
    const Matrix points = nodes().topRows(2 * line_size());
    line = at(points).replicate(inputs() + 1, 1);
    for (Index i = 0; i < inputs(); ++i) {
      auto slopes = line.middleRows((i + 1) * points.rows(), points.rows());
      slopes = (at(points.rowwise() + kStep * Vector::Unit(inputs(), i).transpose()) - slopes) / kStep;
    }
  } else {
    const Index skip = std::max<Index>(at_knots().rows() / (4 * line_size()), 1);
    const auto chosen = Eigen::seq(1, at_knots().rows() - 2, skip);
    line.resize(2 * chosen.size(), line_size());
    line << at_knots()(chosen, Eigen::all), knot_slopes(grid(), at_knots())(chosen, Eigen::all);
  }
  return kronecker(mixing(constants).transpose(), line);
}

std::vector<Index> LawBasis::weight_indices() const {
  std::vector<Index> indices;
  for (Index i = 0; i < to_output_.rows(); ++i) {
    if ((i + 1) % hidden_layers().output_size() != 0) indices.push_back(i);
  }
  return indices;
}

}  // namespace pdeid
