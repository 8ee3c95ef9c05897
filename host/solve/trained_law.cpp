#include "solve/trained_law.hpp"

#include <numeric>

#include "solve/positivity.hpp"

namespace pdeid {
namespace {

Buffer<double> store_by_rows(Backend& backend, const Matrix& matrix) {
  return {backend, to_values(Matrix(matrix.transpose()).reshaped())};
}

Matrix total_gram(const Survey& survey) {
  return std::reduce(survey.grams.begin() + 1, survey.grams.end(), survey.grams.front());
}

/// The states of a system fill only a thin part of its ranges, across which the gradient would be slow. This
/// lengthens the steps that the states see little of, by up to a limit.
Matrix evened(const Matrix& factor, const Survey& survey) {
  constexpr double kLeastSeen = 1e-3;
  const Spectrum seen = symmetric_spectrum(factor.transpose() * total_gram(survey) * factor);
  return factor * seen.vectors *
         Vector((seen.values.array() + kLeastSeen * seen.values(0)).rsqrt()).asDiagonal();
}

/// A supple joint law can stand in for the diffusion, and only the order in which the iteration finds things
/// speaks against that. So the cubics go first, and the rest is a tenth as large and an order smoother.
Matrix joint_steps(const LawBasis& basis, double order, const Survey& survey) {
  return side_by_side(evened(basis.polynomials(std::min(3, basis.highest_degree())), survey),
                      0.1 * evened(basis.process({order + 1, 1}), survey));
}

/// A law of u alone, wholly on the back end. Smooth networks go through the table; kinked ones are evaluated
/// at every point. The plain iteration moves all weights, and the others only the output layer.
class ResidentLaw final : public TrainedLaw {
 public:
  ResidentLaw(const Iterate& iterate, const Options& options, const Survey& survey)
      : TrainedLaw(iterate, options, survey),
        all_weights_(options.landweber.plain),
        direct_(network_.has_kinks()),
        layout_(backend_, network_),
        sink_table_(backend_, iterate.basis().grid().knots, iterate.basis().sink()),
        knots_(backend_, to_values(iterate.basis().grid().positions)),
        weight_gradient_(backend_, static_cast<std::size_t>(size())) {
    sink_table_.refresh();
    if (direct_) {
      values_ = iterate.op().make_vector();
      slopes_ = iterate.op().make_vector();
    }
    if (all_weights_) return;
    const Matrix features = network_.features(iterate.basis().grid().positions);
    features_ = store_by_rows(backend_, features);
    riesz_ = store_by_rows(
        backend_, half_riesz_ * (direct_ ? half_riesz_ : Matrix(features * half_riesz_)).transpose());
  }

  [[nodiscard]] bool needs_host() const override { return false; }

  void evaluate(double* scalars) override {
    if (all_weights_) {
      kernels::EvaluateNetwork stage = on_knots(scalars);
      stage.values = {table_.law().data()};
      backend_.run(stage);
    } else {
      backend_.run(kernels::MatrixVector{.rows = static_cast<int>(knots_.size()),
                                         .columns = static_cast<int>(network_.output_size()),
                                         .matrix = features_.data(),
                                         .in = scalars + output_start(),
                                         .out = table_.law().data()});
    }
    if (direct_) {
      kernels::EvaluateNetwork stage = on_state(scalars);
      stage.values = values_;
      stage.slopes = slopes_;
      backend_.run(stage);
    } else {
      table_.refresh();
    }
  }

  [[nodiscard]] Point point(const double* constants, Field diffusion_term) const override {
    Point point = TrainedLaw::point(constants, diffusion_term);
    if (direct_) point.table = sink_table_.table();
    point.law = values_;
    point.law_slope = slopes_;
    return point;
  }

  /// The values of f are spent once the residual is known, so their gradient takes their place.
  [[nodiscard]] Gradient gradient(Field fields) const override {
    return {.fields = fields, .knots = direct_ ? nullptr : knot_gradient_.data(), .points = values_};
  }

  Vector descend(const double* scalars, double* direction) const override {
    if (all_weights_ || direct_) {
      kernels::EvaluateNetwork stage = direct_ ? on_state(scalars) : on_knots(scalars);
      stage.gradient = all_weights_ ? direction : weight_gradient_.data();
      backend_.run(stage);
    }
    if (all_weights_) return {};
    const int rows = static_cast<int>(network_.output_size());
    backend_.run(kernels::MatrixVector{
        .rows = rows,
        .columns = static_cast<int>(riesz_.size()) / rows,
        .matrix = riesz_.data(),
        .in = direct_ ? weight_gradient_.data() + output_start() : knot_gradient_.data(),
        .out = direction + output_start()});
    return {};
  }

  [[nodiscard]] Field tabulate_change(const Vector& change) const override {
    const Vector& knots = iterate_.basis().grid().positions;
    const double share = all_weights_ ? 1e-6 / (change.head(size()).norm() + 1e-300) : 1;
    change_table_.set((network(first_parameters_ + share * change.head(size()))(knots) - network_(knots)) /
                      share);
    return change_table_.table();
  }

 private:
  [[nodiscard]] kernels::EvaluateNetwork on_knots(const double* parameters) const {
    return {.layout = layout_,
            .parameters = parameters,
            .wide = true,
            .count = static_cast<Index>(knots_.size()),
            .inputs = {knots_.data()},
            .cotangent = {knot_gradient_.data()}};
  }

  [[nodiscard]] kernels::EvaluateNetwork on_state(const double* parameters) const {
    return {.layout = layout_,
            .parameters = parameters,
            .count = iterate_.op().levels() * iterate_.op().points(),
            .inputs = iterate_.unknowns(),
            .cotangent = values_};
  }

  bool all_weights_;
  bool direct_;
  StoredLayout layout_;
  LawTable sink_table_;
  Buffer<double> knots_;
  Buffer<double> weight_gradient_;
  /// The last hidden layer at the knots, and the map from a gradient to the output layer's direction.
  Buffer<double> features_;
  Buffer<double> riesz_;
  Reals values_;
  Reals slopes_;
};

/// A law of α, a joint or a positive one, or one beside a known one. Its parameters are the output layers,
/// from which the host makes each experiment's table.
class MixedLaw final : public TrainedLaw {
 public:
  MixedLaw(const Iterate& iterate, const Options& options, const Survey& survey)
      : TrainedLaw(iterate, options, survey), constants_(iterate.constants) {
    first_parameters_ = iterate.basis().to_output() * iterate.law;
    if (!iterate.basis().joint()) return;
    watcher_ = square_root(total_gram(survey)).transpose();
    watched_ = {backend_, static_cast<std::size_t>(watcher_.rows() * survey.tables)};
  }

  [[nodiscard]] bool needs_host() const override { return true; }

  void evaluate(double* scalars) override {
    Vector all(size() + std::ssize(constants_));
    backend_.download(all.data(), scalars, all.size() * sizeof(double));
    law_ = coefficients(all.head(size()));
    constants_ = to_values(all.tail(std::ssize(constants_)));
    const LawBasis& basis = iterate_.basis();
    if (iterate_.equation().problem().model.positive) {
      const Inequalities wanted = positivity(basis, constants_);
      const Matrix factor = basis.from_output() * half_riesz_;
      all.head(size()) +=
          half_riesz_ * ((wanted.rows * factor).transpose() * multipliers_for(wanted, law_, factor));
      backend_.upload(scalars, all.data(), size() * sizeof(double));
      law_ = coefficients(all.head(size()));
    }
    table_.set(basis.tables(law_, constants_));
    if (basis.joint())
      watched_.write(to_values(Matrix(watcher_ * basis.table_lines(law_, constants_)).reshaped()));
  }

  Vector descend(const double* /*scalars*/, double* direction) const override {
    const LawBasis& basis = iterate_.basis();
    const Vector pull = basis.pull_back(law_, constants_, to_vector(knot_gradient_.read()));
    // A sweep writes one experiment's table at a time.
    backend_.zero(knot_gradient_.data(), knot_gradient_.size() * sizeof(double));
    const Vector step =
        half_riesz_ * (half_riesz_.transpose() * (basis.from_output().transpose() * pull.head(basis.size())));
    backend_.upload(direction, step.data(), step.size() * sizeof(double));
    return -pull.tail(std::ssize(constants_));
  }

  [[nodiscard]] Field tabulate_change(const Vector& change) const override {
    Vector in_basis(iterate_.basis().size() + std::ssize(constants_));
    in_basis << coefficients(change.head(size())), change.tail(std::ssize(constants_));
    change_table_.set(iterate_.basis().table_change(law_, constants_, in_basis));
    return change_table_.table();
  }

 private:
  Vector law_;
  Values constants_;
  /// From a line of a joint law to what is watched of it.
  Matrix watcher_;
};

bool is_mixed(const Iterate& iterate) {
  const Model& model = iterate.equation().problem().model;
  // A factor in time multiplies the table alone, so a kinked network must go through that too.
  return iterate.equation().alpha_size() > 0 || model.known_law || model.time_factor || model.positive ||
         iterate.basis().joint();
}

}  // namespace

TrainedLaw::TrainedLaw(const Iterate& iterate, const Options& options, const Survey& survey)
    : iterate_(iterate),
      backend_(iterate.backend()),
      network_(iterate.basis().network(iterate.law)),
      first_parameters_(network_.parameters) {
  const LawBasis& basis = iterate.basis();
  table_ = basis.make_table(backend_, false);
  change_table_ = basis.make_table(backend_, true);
  watched_ = table_.law();
  knot_gradient_ = {backend_, table_.law().size()};
  // Clipping the weights is a projection only in their Euclidean metric.
  if (options.landweber.plain || is_bounded(options.weights)) {
    half_riesz_ = Matrix::Identity(basis.to_output().rows(), basis.to_output().rows());
    return;
  }
  // The covariance of Matérn's process of order r - 1/2 is the Riesz map of H^r, here on the functions that
  // keep the pins.
  const double order = options.landweber.state_order - 0.5;
  const Matrix line = basis.joint() ? joint_steps(basis, order, survey) : basis.process({order, 0.1});
  half_riesz_ =
      basis.to_output() *
      basis.pinned(basis.lift(line, basis.alphas().sobolev_scales(options.landweber.alpha_order))).factor;
}

Point TrainedLaw::point(const double* constants, Field diffusion_term) const {
  return iterate_.point(table_, constants, diffusion_term);
}

Vector TrainedLaw::watch_weights(const Survey& survey) const {
  return iterate_.basis().joint() ? Vector::Ones(static_cast<Index>(watched_.size()))
                                  : survey.table_occupancy();
}

Gradient TrainedLaw::gradient(Field fields) const {
  return {.fields = fields, .knots = knot_gradient_.data()};
}

LawNetwork TrainedLaw::network(const Vector& parameters) const {
  LawNetwork network = network_;
  if (!is_mixed(iterate_)) network.parameters = parameters;
  return network;
}

Vector TrainedLaw::coefficients(const Vector& parameters) const {
  const LawBasis& basis = iterate_.basis();
  if (is_mixed(iterate_)) return basis.from_output() * parameters;
  return basis.project(network(parameters)(basis.nodes()));
}

std::unique_ptr<TrainedLaw> train_law(const Iterate& iterate, const Options& options, const Survey& survey) {
  if (is_mixed(iterate)) return std::make_unique<MixedLaw>(iterate, options, survey);
  return std::make_unique<ResidentLaw>(iterate, options, survey);
}

}  // namespace pdeid
