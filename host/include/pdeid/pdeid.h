/* The C interface. A problem is the text of a problem file, with arrays bound to it by name.
 *
 * No function throws, exits or aborts. Separate handles may be used in separate threads at once, and one
 * handle by one thread at a time. Callbacks come from the calling thread. */
#ifndef PDEID_PDEID_H
#define PDEID_PDEID_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(modernize-use-using) */

/* These numbers never change. A fit that does not converge is a result, and no error. */
typedef enum pdeid_status {
  PDEID_OK = 0,
  PDEID_FAILURE = 1,
  PDEID_BAD_INPUT = 2,
  PDEID_OUT_OF_MEMORY = 3
} pdeid_status;

/* Such as "0.1.0". */
const char* pdeid_version(void);

/* The cause of the calling thread's last error. It stays valid until the next. */
const char* pdeid_last_error(void);

enum { PDEID_FLOAT64 = 0, PDEID_FLOAT32 = 1 };
enum { PDEID_HOST = 0, PDEID_CUDA = 1 };

typedef struct pdeid_array {
  const void* data;
  size_t rank;
  const size_t* shape;
  /* In elements, and possibly negative. Null means C order. */
  const ptrdiff_t* strides;
  /* PDEID_FLOAT64 or PDEID_FLOAT32. */
  int element;
  /* PDEID_HOST or PDEID_CUDA. */
  int memory;
} pdeid_array;

/* Problems. A function that makes a handle leaves it null on an error, and destroying null does nothing. */

typedef struct pdeid_problem pdeid_problem;

pdeid_status pdeid_problem_create(const char* toml, pdeid_problem** problem);
void pdeid_problem_destroy(pdeid_problem* problem);

/* Makes "@name" in the text stand for this array, in place of any earlier one. The values are not copied:
 * they are read by each later call with the problem, and never written. */
pdeid_status pdeid_problem_bind(pdeid_problem* problem, const char* name, const pdeid_array* array);

/* A cudaStream_t on the current device, which all work on a GPU goes to. */
pdeid_status pdeid_problem_set_stream(pdeid_problem* problem, void* stream);

/* Returning anything but zero cancels the fit, whose result is then its current iterate. */
typedef int (*pdeid_progress)(void* context, int iteration, double misfit, double residual);
pdeid_status pdeid_problem_set_progress(pdeid_problem* problem, pdeid_progress progress, void* context);

/* Solvers. */

typedef struct pdeid_result pdeid_result;

/* Makes the checks that a fit starts with, and says about how many bytes it will need. */
pdeid_status pdeid_check(const pdeid_problem* problem, int64_t* bytes);

/* The result depends on neither the problem nor its arrays afterwards. */
pdeid_status pdeid_fit(const pdeid_problem* problem, pdeid_result** result);

/* Runs one experiment forward. `state` is host memory for exactly `count` values, in the experiment's order
 * of axes. */
typedef double (*pdeid_law)(void* context, double u);
pdeid_status pdeid_simulate(const pdeid_problem* problem, size_t experiment, pdeid_law law, void* context,
                            double* state, size_t count);

/* The same under a joint law, which writes the f of each species. `states` takes one species after another.
 */
typedef void (*pdeid_joint_law)(void* context, const double* inputs, double* f);
pdeid_status pdeid_simulate_joint(const pdeid_problem* problem, size_t experiment, pdeid_joint_law law,
                                  void* context, double* states, size_t count);

/* Results. What they point to lies on the host, and lives as long as the result. */

void pdeid_result_destroy(pdeid_result* result);

/* A value of summary.json by its JSON pointer, such as "/diffusion_interval/0". True is 1, and null NaN. */
pdeid_status pdeid_result_number(pdeid_result* result, const char* pointer, double* value);

/* Text as it is, and any other value as JSON. The empty pointer gives the whole summary. */
pdeid_status pdeid_result_text(pdeid_result* result, const char* pointer, const char** text);

/* Float64 in C order, named like the file in a result folder: "state_0", "state_0_u", "reaction". A law of
 * u alone also has "weights", for the plans below. */
pdeid_status pdeid_result_array(pdeid_result* result, const char* name, pdeid_array* array);

/* The text of network.json. */
pdeid_status pdeid_result_network(pdeid_result* result, const char** json);

/* f and f' at `count` points on the host. Either may be null, and so may `alpha` if the law has none. */
pdeid_status pdeid_result_law(const pdeid_result* result, size_t alpha_count, const double* alpha,
                              size_t count, const double* u, double* values, double* slopes);

/* A law of any number of inputs, at `count` points on the host. `inputs` has a row for each point, in the
 * order of the summary's "/inputs", and `values` takes a row of f for each, with an entry for each species.
 */
pdeid_status pdeid_result_joint_law(const pdeid_result* result, size_t alpha_count, const double* alpha,
                                    size_t count, const double* inputs, double* values);

/* Single kernels, as kernels.hpp defines them. [solver] must set `device`, `precision` and `network`. A plan
 * keeps the problem's stream, and needs neither the problem nor its arrays afterwards. */

typedef struct pdeid_network_plan pdeid_network_plan;

/* Reads nothing but [solver]. */
pdeid_status pdeid_network_plan_create(const pdeid_problem* problem, pdeid_network_plan** plan);
void pdeid_network_plan_destroy(pdeid_network_plan* plan);
pdeid_status pdeid_network_weight_count(const pdeid_network_plan* plan, size_t* count);
pdeid_status pdeid_network_evaluate(pdeid_network_plan* plan, const double* weights, size_t count,
                                    const void* u, void* values, void* slopes);
pdeid_status pdeid_network_gradient(pdeid_network_plan* plan, const double* weights, size_t count,
                                    const void* u, const void* cotangent, double* weight_gradient);

typedef struct pdeid_equation_plan pdeid_equation_plan;

/* The law is tabulated for u from `lower` to `upper`. */
pdeid_status pdeid_equation_plan_create(const pdeid_problem* problem, double lower, double upper,
                                        pdeid_equation_plan** plan);
void pdeid_equation_plan_destroy(pdeid_equation_plan* plan);
/* The reals in a padded row and in an array, and the weights. Each may be null. */
pdeid_status pdeid_equation_sizes(const pdeid_equation_plan* plan, size_t* pitch, size_t* size,
                                  size_t* weight_count);
pdeid_status pdeid_equation_residual(pdeid_equation_plan* plan, const double* weights, const void* state,
                                     void* out);
pdeid_status pdeid_equation_linearised(pdeid_equation_plan* plan, const void* direction, void* out);
pdeid_status pdeid_equation_adjoint(pdeid_equation_plan* plan, const void* in, void* state_gradient,
                                    double* weight_gradient);
pdeid_status pdeid_equation_riesz_residual(pdeid_equation_plan* plan, const void* in, void* out);
pdeid_status pdeid_equation_riesz_state(pdeid_equation_plan* plan, const void* in, void* out);

/* NOLINTEND(modernize-use-using) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
