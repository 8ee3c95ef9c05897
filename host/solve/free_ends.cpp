#include "solve/free_ends.hpp"

namespace pdeid {
namespace {

SparseMap end_patterns(const Operator& op) {
  const Line& line = op.grid().line(0);
  const bool both = line.ends[0] == line.ends[1];
  Matrix patterns = Matrix::Zero(both ? 2 : 1, op.points());
  for (int side = 0; side < 2; ++side) {
    if (line.ends[side] == End::free) patterns(0, line.node(side, 0)) = 1;
    if (both) patterns(1, line.node(side, 0)) = side == 0 ? 1 : -1;
  }
  return patterns.rowwise().normalized().sparseView();
}

Matrix straight_modes(const Operator& op, const Matrix& patterns) {
  const Line& line = op.grid().line(0);
  Matrix lifts = Matrix::Zero(op.points(), patterns.rows());
  for (Index p = 0; p < patterns.rows(); ++p) {
    Values straight(op.points(), 0.0);
    for (int side = 0; side < 2; ++side) {
      const double fall = line.sets_flux(1 - side) ? 0 : 1 / (line.size - 1 + line.overhang(1 - side));
      for (int depth = 0; depth < line.size; ++depth)
        straight[line.node(side, depth)] += patterns(p, line.node(side, 0)) * (1 - fall * depth);
    }
    const Values modes = op.space().residual_basis.read_modes(Reals(op.backend(), straight));
    for (Index k = p; k < op.points(); k += patterns.rows())
      lifts(k, p) = op.space().live_modes[k] * modes[k];
  }
  return lifts;
}

SparseMap diagonal_map(const Vector& diagonal) {
  return SparseMap(diagonal.asDiagonal());
}

/// From the levels to the steps, weighing the level before and the one after each.
SparseMap across_steps(const Vector& before, const Vector& after) {
  SparseMap map(before.size(), before.size() + 1);
  map.reserve(Eigen::VectorXi::Constant(map.rows(), 2));
  for (Index n = 0; n < before.size(); ++n) {
    map.insert(n, n) = before(n);
    map.insert(n, n + 1) = after(n);
  }
  return map;
}

/// couplingᵀ system⁻¹ coupling, for a tridiagonal system.
Matrix eliminated(const SparseMap& system, const SparseMap& coupling) {
  Matrix solved = coupling.transpose();
  Vector pivots = system.diagonal();
  for (Index n = 1; n < pivots.size(); ++n) {
    const double multiplier = system.coeff(n, n - 1) / pivots(n - 1);
    pivots(n) -= multiplier * system.coeff(n, n - 1);
    solved.col(n) -= multiplier * solved.col(n - 1);
  }
  for (Index n = pivots.size() - 1; n >= 0; --n) {
    if (n + 1 < pivots.size()) solved.col(n) -= system.coeff(n, n + 1) * solved.col(n + 1);
    solved.col(n) /= pivots(n);
  }
  return solved * coupling;
}

}  // namespace

bool FreeEnds::suit(const Operator& op) {
  constexpr int kShortest = 256;
  const Grid& grid = op.grid();
  const int size = grid.line(0).size;
  return grid.dimensions() == 1 && grid.has_free_faces() && grid.line(0).plain() && size >= kShortest &&
         std::ranges::all_of(op.schedules(), [&](const Schedule& one) { return 4 * one.levels() <= size; });
}

FreeEnds::FreeEnds(const Operator& op)
    : op_(op),
      backend_(op.backend()),
      patterns_(end_patterns(op)),
      read_ends_(backend_, patterns_),
      write_ends_(backend_, patterns_.transpose()),
      lifts_(straight_modes(op, patterns_)),
      live_modes_(backend_, op.space().live_modes),
      amounts_(backend_, (1 + kTerms) * patterns_.rows() * op.levels()),
      followed_(op.make_vector()) {}

void FreeEnds::fit(const std::vector<kernels::NormLevel>& norm, const FieldPenalties& penalties) {
  systems_.clear();
  for (int m = 0; m < op_.equation().trial_count(); ++m) systems_.push_back(system_for(m, norm, penalties));
}

/// With v a mode, ℓ that of the straight line and g the end's value, the mode's form is that of
/// kernels::TimeSolve with D λ (v - ℓ g) for D λ v, and with v - ℓ g in the penalty on the initial state.
FreeEnds::System FreeEnds::system_for(int m, const std::vector<kernels::NormLevel>& norm,
                                      const FieldPenalties& penalties) const {
  const Metric& metric = op_.metrics()[m];
  const Vector times = to_vector(op_.schedules()[m].times);
  const Index count = times.size();
  const auto by_level = [&](kernels::Number kernels::NormLevel::* part) {
    return Vector(
        Vector::NullaryExpr(count, [&](Index n) { return (norm[op_.level_bounds()[m] + n].*part).wide; }));
  };
  // Each step's row carries the root of its length.
  const Vector roots = (times.tail(count - 1) - times.head(count - 1)).cwiseSqrt();
  const SparseMap mean = across_steps(roots / 2, roots / 2);
  const SparseMap speed = across_steps(-roots.cwiseInverse(), roots.cwiseInverse());
  const SparseMap reaction = speed + SparseMap(mean * diagonal_map(by_level(&kernels::NormLevel::rate)));
  const auto form = [](const SparseMap& left, const SparseMap& right) {
    return SparseMap(SparseMap(left.transpose()) * right);
  };
  const std::array terms{form(reaction, mean), form(mean, mean), diagonal_map(Vector::Unit(count, 0))};
  const auto& [mixed, diffusive, first] = terms;
  const SparseMap mixed_back = mixed.transpose();
  const Vector spans = diffusive * Vector::Ones(count);
  const SparseMap reactive = form(reaction, reaction) +
                             diagonal_map(spans.cwiseProduct(by_level(&kernels::NormLevel::rate_variance)));
  const SparseMap mass = diagonal_map(by_level(&kernels::NormLevel::mass));

  // Without a penalty the initial state is given, which ties the modes alone.
  const Values& penalty = penalties.initial_states[m];
  const double tie = penalty.empty() ? metric.equation_weight : 0;
  const Values& eigenvalues = op_.space().eigenvalues;
  const auto weight = [&](Index k) {
    return metric.equation_weight / (metric.diffusion * eigenvalues[k] + metric.kappa);
  };
  Matrix factors(kTerms, op_.points());
  for (Index k = 0; k < op_.points(); ++k) {
    const double decay = metric.diffusion * eigenvalues[k];
    factors.col(k) << weight(k) * decay, weight(k) * decay * decay, penalty.empty() ? 0 : penalty[k];
  }

  std::vector inverses(patterns_.rows(), Matrix(mass + penalties.face_stiffness * form(speed, speed)));
  // The modes of a band are eliminated as the one in its middle.
  const auto modes = static_cast<Index>(std::ranges::count(op_.space().live_modes, 1.0));
  for (Index begin = 0, width = 1; begin < modes; begin += width) {
    width = std::min(begin / 3 + 1, modes - begin);
    const Index k = begin + width / 2;
    const SparseMap own = factors(1, k) * diffusive + factors(2, k) * first;
    const SparseMap coupling = own + factors(0, k) * mixed;
    const SparseMap system =
        coupling + factors(0, k) * mixed_back + weight(k) * reactive + mass + tie * first;
    const Matrix left = Matrix(own) - eliminated(system, coupling);
    for (Index p = 0; p < patterns_.rows(); ++p)
      inverses[p] += lifts_.col(p).segment(begin, width).squaredNorm() * left;
  }
  Matrix rows(kTerms * patterns_.rows(), op_.points());
  for (Index p = 0; p < patterns_.rows(); ++p) {
    inverses[p] = solve_symmetric(inverses[p], Matrix::Identity(count, count));
    rows.middleRows(kTerms * p, kTerms) = factors * lifts_.col(p).asDiagonal();
  }
  const SparseMap gather = rows.sparseView();
  return {terms, {backend_, gather}, {backend_, gather.transpose()}, std::move(inverses)};
}

void FreeEnds::release(Field gradient, Field modes, Field spare) const {
  const Index patterns = patterns_.rows();
  const std::vector<int>& bounds = op_.level_bounds();
  const auto of_terms = [&](std::size_t m) {
    return amounts_.from(patterns * (op_.levels() + kTerms * bounds[m]));
  };
  backend_.run(read_ends_.product(op_.levels(), gradient, amounts_));
  for (std::size_t m = 0; m < systems_.size(); ++m) {
    backend_.run(systems_[m].gather.product(bounds[m + 1] - bounds[m],
                                            backend_.advance(modes, bounds[m] * op_.points()), of_terms(m)));
  }

  Values amounts = amounts_.read();
  Eigen::Map<Matrix> ends(amounts.data(), patterns, op_.levels());
  Eigen::Map<Matrix> terms(&amounts[ends.size()], kTerms * patterns, op_.levels());
  for (std::size_t m = 0; m < systems_.size(); ++m) {
    const System& system = systems_[m];
    const auto levels = Eigen::seq(bounds[m], bounds[m + 1] - 1);
    for (Index p = 0; p < patterns; ++p) {
      Vector pull = ends(p, levels);
      for (int i = 0; i < kTerms; ++i)
        pull += system.terms[i].transpose() * Vector(terms(kTerms * p + i, levels));
      const Vector values = system.inverses[p] * pull;
      ends(p, levels) = values;
      for (int i = 0; i < kTerms; ++i) terms(kTerms * p + i, levels) = Vector(system.terms[i] * values);
    }
  }
  amounts_.write(amounts);

  for (std::size_t m = 0; m < systems_.size(); ++m) {
    backend_.run(systems_[m].scatter.product(bounds[m + 1] - bounds[m], of_terms(m),
                                             followed_.from(bounds[m] * op_.points())));
  }
  backend_.run(op_.time_solve_stage(followed_, spare));
  // The basis's own profiles for the ends take no part.
  backend_.run(kernels::Product{
      .domain = op_.level_domain(), .x = modes, .y = live_modes_, .y_repeats = true, .out = modes});
  add(followed_, modes);
}

void FreeEnds::add_to(Field state) const {
  backend_.run(write_ends_.product(op_.levels(), amounts_, op_.residuals()));
  add(op_.residuals(), state);
}

void FreeEnds::add(Field x, Field to) const {
  backend_.run(kernels::Combine{.domain = op_.level_domain(), .a = 1, .x = x, .b = 1, .y = to, .out = to});
}

}  // namespace pdeid
