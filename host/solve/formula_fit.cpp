#include "solve/formula_fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/confidence.hpp"

namespace pdeid {
namespace {

using Eigen::Index;

constexpr int kMostFormulaSteps = 30;
/// Of an inner constant's range, for its derivative.
constexpr double kProbe = 1e-7;

double natural(const InnerConstant& constant, double fitted) {
  return constant.positive ? std::exp(fitted) : fitted;
}

Interval fitted_range(const InnerConstant& constant) {
  const Interval& range = constant.range;
  return constant.positive ? Interval{std::log(range.lower), std::log(range.upper)} : range;
}

double width(const Interval& range) {
  return range.upper - range.lower;
}

/// Least squares in the factors, for any values of the inner constants: variable projection.
class Projection {
 public:
  struct Point {
    Vector inner;
    Vector factors;
    Vector residual;
    double chi_square = std::numeric_limits<double>::infinity();
  };

  Projection(const Form& form, const LawChiSquare& data)
      : form_(form),
        data_(data),
        columns_(data.target.size() + std::ssize(data.pins), std::ssize(form.terms)),
        target_(columns_.rows()) {
    target_.head(data.target.size()) = data.target;
    for (Index i = 0; i < std::ssize(data.pins); ++i) {
      target_(data.target.size() + i) = data.pins[i].f / data.pin_tolerance;
    }
    for (Index j = 1; j < columns_.cols(); ++j) columns_.col(j) = column(form.terms[j], {});
  }

  [[nodiscard]] const std::vector<InnerConstant>& inner() const { return form_.terms.front().inner; }

  const Matrix& columns(const Vector& at) {
    InnerValues values{};
    for (Index k = 0; k < at.size(); ++k) values.at(k) = natural(inner()[k], at(k));
    columns_.col(0) = column(form_.terms.front(), values);
    return columns_;
  }

  Point operator()(const Vector& at) {
    const Vector scales = columns(at).cwiseAbs().colwise().maxCoeff().cwiseInverse();
    Point point{at, least_squares(columns_ * scales.asDiagonal(), target_, 1e-14).cwiseProduct(scales)};
    point.residual = columns_ * point.factors - target_;
    if (point.residual.allFinite()) point.chi_square = point.residual.squaredNorm();
    return point;
  }

  [[nodiscard]] Vector probe(Index k) const {
    return kProbe * width(fitted_range(inner()[k])) * Vector::Unit(std::ssize(inner()), k);
  }

 private:
  [[nodiscard]] Vector column(const Term& term, const InnerValues& values) const {
    Vector rows(target_.size());
    rows.head(data_.target.size()) =
        data_.matrix * data_.tabulate([&](double u) { return term.value(u, values); });
    for (Index i = 0; i < std::ssize(data_.pins); ++i) {
      rows(data_.target.size() + i) = term.value(data_.pins[i].u, values) / data_.pin_tolerance;
    }
    return rows;
  }

  const Form& form_;
  const LawChiSquare& data_;
  /// Rows for the chi-square, and then for the pins.
  Matrix columns_;
  Vector target_;
};

Projection::Point best_trial(Projection& project) {
  const std::vector<InnerConstant>& inner = project.inner();
  int count = 1;
  for (const InnerConstant& constant : inner) count *= constant.trials;
  Projection::Point best;
  for (int trial = 0; trial < count; ++trial) {
    Vector at(inner.size());
    int rest = trial;
    for (Index k = 0; k < at.size(); ++k) {
      const Interval range = fitted_range(inner[k]);
      at(k) = range.lower + width(range) * (rest % inner[k].trials + 0.5) / inner[k].trials;
      rest /= inner[k].trials;
    }
    Projection::Point point = project(at);
    if (point.chi_square < best.chi_square) best = std::move(point);
  }
  return best;
}

/// One Gauss-Newton step in the inner constants. Says whether it gained enough to try another.
bool improve(Projection& project, Projection::Point& point) {
  Matrix slopes(point.residual.size(), point.inner.size());
  for (Index k = 0; k < slopes.cols(); ++k) {
    slopes.col(k) = project(point.inner + project.probe(k)).residual - point.residual;
  }
  Vector probes = -least_squares(slopes, point.residual, 1e-9 * slopes.norm());
  if (!((slopes * probes).squaredNorm() > 1e-4 * (1 + point.chi_square / 10))) return false;
  probes *= std::min(1.0, 0.15 / kProbe / probes.cwiseAbs().maxCoeff());
  Vector step = Vector::Zero(probes.size());
  for (Index k = 0; k < step.size(); ++k) step += probes(k) * project.probe(k);
  for (int shortening = 0; shortening < 3; ++shortening, step /= 3) {
    Projection::Point next = project(point.inner + step);
    if (next.chi_square < point.chi_square) {
      point = std::move(next);
      return true;
    }
  }
  return false;
}

/// With the digits that keep the rounding well below `step`, and at least three.
std::string written(double value, double step) {
  const double needed = std::floor(std::log10(std::abs(value))) - std::floor(std::log10(step)) + 1;
  const int digits = needed > 3 ? static_cast<int>(std::min(needed, 15.0)) : 3;
  std::string text = fmt::format("{:#.{}g}", value, digits);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string formula_text(const Form& form, const std::vector<std::string>& numbers) {
  const auto inner = [&](std::size_t k) {
    return numbers[std::min(form.terms.size() + k, numbers.size() - 1)];
  };
  std::string text;
  for (std::size_t j = 0; j < form.terms.size(); ++j) {
    text += (j == 0 ? "" : " + ") + numbers[j] +
            fmt::format(fmt::runtime(form.terms[j].text), inner(0), inner(1));
  }
  for (auto at = text.find(" -", 1); at != std::string::npos; at = text.find(" -", at + 1)) {
    char& sign = text[at - 1];
    if (sign != '+' && sign != '-') continue;
    sign = sign == '+' ? '-' : '+';
    text.erase(at + 1, 1);
  }
  return text;
}

}  // namespace

Vector LawChiSquare::tabulate(const std::function<double(double)>& law) const {
  return nodes.unaryExpr([&](double u) {
    const double end = std::clamp(u, range.lower, range.upper);
    if (end == u) return law(u);
    // The parabola through the end and two points inside it.
    const double spacing = std::copysign(0.02 * width(range), end - u);
    const double s = (u - end) / spacing;
    return law(end) * (s - 1) * (s - 2) / 2 - law(end + spacing) * s * (s - 2) +
           law(end + 2 * spacing) * s * (s - 1) / 2;
  });
}

double FormFit::operator()(double u) const {
  const std::vector<Term>& terms = form->terms;
  InnerValues values{};
  for (Index k = 0; k < std::ssize(terms.front().inner); ++k) {
    values.at(k) = natural(terms.front().inner[k], constants(std::ssize(terms) + k));
  }
  double sum = 0;
  for (Index j = 0; j < std::ssize(terms); ++j) sum += constants(j) * terms[j].value(u, values);
  return sum;
}

std::optional<FormFit> fit_form(const Form& form, const LawChiSquare& data,
                                const std::optional<FormFit>& start) {
  Projection project(form, data);
  Projection::Point point =
      start ? project(start->constants.tail(std::ssize(project.inner()))) : best_trial(project);
  if (!std::isfinite(point.chi_square)) return std::nullopt;
  for (int step = 0; step < kMostFormulaSteps && point.inner.size() > 0 && improve(project, point); ++step) {
    for (Index k = 0; k < point.inner.size(); ++k) {
      const Interval range = fitted_range(project.inner()[k]);
      if (point.inner(k) < range.lower || point.inner(k) > range.upper) return std::nullopt;
    }
  }
  FormFit fit{&form, Vector(point.factors.size() + point.inner.size()), point.chi_square};
  fit.constants << point.factors, point.inner;
  return fit;
}

std::optional<Formula> describe(const FormFit& fit, const LawChiSquare& data) {
  const Form& form = *fit.form;
  const Index terms = std::ssize(form.terms);
  const Vector inner = fit.constants.tail(fit.constants.size() - terms);
  Projection project(form, data);
  Matrix jacobian = project.columns(inner);
  jacobian.conservativeResize(Eigen::NoChange, fit.constants.size());
  for (Index k = 0; k < inner.size(); ++k) {
    const Vector probe = project.probe(k);
    jacobian.col(terms + k) =
        (project.columns(inner + probe).col(0) - jacobian.col(0)) * fit.constants(0) / probe(k);
  }
  // How far each constant can move while the others stay, and a prior that is 10⁸ times wider.
  const Vector steps = jacobian.topRows(data.target.size()).colwise().stableNorm().cwiseInverse();
  const Vector wide = 1e8 * steps;
  const Matrix root = ridge_fit(jacobian * wide.asDiagonal(), Vector::Zero(jacobian.rows())).inverse_root;
  const Vector reach = kDeviationsFor95 * root.rowwise().norm().cwiseProduct(wide);

  Formula formula;
  std::vector<std::string> numbers;
  for (Index j = 0; j < fit.constants.size(); ++j) {
    const double value = fit.constants(j);
    const InnerConstant constant = j < terms
                                       ? InnerConstant{form.terms[j].factor, {0, std::abs(value)}, false}
                                       : project.inner()[j - terms];
    if (!(reach(j) < (constant.positive ? 1 : width(constant.range)))) return std::nullopt;
    formula.constants.push_back({constant.name,
                                 natural(constant, value),
                                 {natural(constant, value - reach(j)), natural(constant, value + reach(j))}});
    const double step = natural(constant, value + steps(j) / 2) - natural(constant, value);
    numbers.push_back(written(natural(constant, value), step));
  }
  formula.text = formula_text(form, numbers);
  return formula;
}

}  // namespace pdeid
