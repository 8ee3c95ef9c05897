#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "c/barrier.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/network_json.hpp"
#include "io/result/summary_json.hpp"
#include "pdeid/kernels.hpp"
#include "pdeid/pdeid.hpp"

using pdeid::c::given;
using pdeid::c::guarded;
namespace io = pdeid::io;
using Json = nlohmann::ordered_json;

struct pdeid_result {
  /// Without its experiments, whose data may be the caller's.
  io::ProblemFile file;
  pdeid::Result result;
  Json summary;
  /// What has been handed out.
  std::map<std::string, pdeid::Array> arrays;
  std::map<std::string, std::string> texts;
  std::string network;

  [[nodiscard]] const Json& at(const char* pointer) const {
    try {
      return summary.at(Json::json_pointer(given(pointer, "pointer")));
    } catch (const Json::exception&) {
      io::reject(R"(the summary has no "{}"; write a JSON pointer such as "/diffusion")", pointer);
    }
  }
};

pdeid_status pdeid_fit(const pdeid_problem* problem, pdeid_result** result) {
  return pdeid::c::create(result, [&] {
    io::ProblemFile file = given(problem, "problem")->read(io::Purpose::fit);
    pdeid::Result found = pdeid::fit(file.problem, file.options);
    Json summary = Json::parse(io::summary_to_json(file, found));
    file.problem.experiments.clear();
    return pdeid_result{std::move(file), std::move(found), std::move(summary)};
  });
}

void pdeid_result_destroy(pdeid_result* result) {
  delete result;
}

pdeid_status pdeid_result_number(pdeid_result* result, const char* pointer, double* value) {
  return guarded([&] {
    const Json& found = given(result, "result")->at(pointer);
    if (found.is_structured() || found.is_string())
      io::reject("\"{}\" is no number, but of the type {}", pointer, found.type_name());
    if (found.is_boolean())
      *given(value, "value") = found.get<bool>() ? 1 : 0;
    else
      *given(value, "value") = found.is_null() ? std::nan("") : found.get<double>();
  });
}

pdeid_status pdeid_result_text(pdeid_result* result, const char* pointer, const char** text) {
  return guarded([&] {
    const Json& found = given(result, "result")->at(pointer);
    const auto kept =
        result->texts.try_emplace(pointer, found.is_string() ? found.get<std::string>() : found.dump());
    *given(text, "text") = kept.first->second.c_str();
  });
}

pdeid_status pdeid_result_array(pdeid_result* result, const char* name, pdeid_array* array) {
  return guarded([&] {
    if (!given(result, "result")->arrays.contains(given(name, "name")))
      result->arrays.emplace(name, io::result_array(result->file, result->result, name));
    const pdeid::Array& kept = result->arrays.at(name);
    *given(array, "array") = {
        .data = kept.values.data(), .rank = kept.shape.size(), .shape = kept.shape.data()};
  });
}

pdeid_status pdeid_result_network(pdeid_result* result, const char** json) {
  return guarded([&] {
    if (given(result, "result")->network.empty())
      result->network = io::network_to_json(result->result.network, io::law_names(result->file.problem));
    *given(json, "json") = result->network.c_str();
  });
}

pdeid_status pdeid_result_law(const pdeid_result* result, size_t alpha_count, const double* alpha,
                              size_t count, const double* u, double* values, double* slopes) {
  return guarded([&] {
    if (alpha_count > 0) given(alpha, "alpha");
    if (given(result, "result")->file.problem.has_joint_law())
      io::reject("this law has several inputs; call pdeid_result_joint_law");
    const pdeid::Network law = result->result.network.at({alpha, alpha + alpha_count});
    pdeid::evaluate(law, count, given(u, "u"), values, slopes);
  });
}

pdeid_status pdeid_result_joint_law(const pdeid_result* result, size_t alpha_count, const double* alpha,
                                    size_t count, const double* inputs, double* values) {
  return guarded([&] {
    if (alpha_count > 0) given(alpha, "alpha");
    given(inputs, "inputs");
    given(values, "values");
    const io::LawNames names = io::law_names(given(result, "result")->file.problem);
    io::evaluate_rows(io::law_at(result->result.network, {alpha, alpha + alpha_count}), names, count, inputs,
                      values);
  });
}
