#include "solve/preconditioner.hpp"

#include "solve/resources.hpp"
#include "solve/tuning.hpp"

namespace pdeid {

Preconditioner::Preconditioner(const Iterate& iterate, Regulariser& regulariser)
    : iterate_(iterate), op_(iterate.op()), regulariser_(regulariser) {
  const Index spare = spare_vectors(op_);
  const Index wanted = FieldResponse::vectors_for(iterate.equation());
  if (wanted > 0 && wanted < spare) response_.emplace(iterate);
  if (FreeEnds::suit(op_) && vectors() + 1 < spare) ends_.emplace(op_);
}

Index Preconditioner::vectors() const {
  return (response_ ? FieldResponse::vectors_for(op_.equation()) : 0) + (ends_ ? 1 : 0);
}

/// The modes bear a diffusion that is off, but the ends' softest changes rest on a cancellation.
bool Preconditioner::holds() const {
  for (int m = 0; ends_ && m < op_.equation().trial_count(); ++m) {
    if (far_apart(iterate_.diffusion_of(m), op_.metrics()[m].diffusion, 1.1)) return false;
  }
  return true;
}

void Preconditioner::fit(const Survey& survey, const FieldPenalties& penalties) {
  const std::vector<kernels::NormLevel> norm = fitted_norm(iterate_, survey);
  op_.set_state_norm(norm, false);
  regulariser_.refresh(response_ ? response_->fit(norm) : Values());
  if (ends_) ends_->fit(norm, penalties);
}

/// Block elimination: the state's gradient pulls on the fields and the ends, and the state follows them.
void Preconditioner::apply(Field in, Field out) const {
  Backend& backend = op_.backend();
  const StoredBasis& basis = op_.space().state_basis;
  const Field modes = basis.to_modes(op_.levels(), in, op_.residuals(), out);
  const Field spare = basis.spare(op_.residuals(), out);
  const Index first_field = op_.levels() * op_.points();
  const Field fields = backend.advance(out, first_field);
  if (response_) {
    backend.copy(fields.data, backend.advance(in, first_field).data,
                 (op_.slices() * op_.points() - first_field) * backend.real_bytes());
    response_->pull(modes, spare, fields);
  }
  regulariser_.precondition(response_ ? out : in, out);
  backend.run(op_.time_solve_stage(modes, spare));
  if (ends_) ends_->release(in, modes, spare);
  if (response_) response_->push(fields, spare, modes);
  basis.from_modes(op_.levels(), op_.residuals(), out);
  if (ends_) ends_->add_to(out);
}

}  // namespace pdeid
