# What sanitize.sh changes in the targets, to keep its build short.
function(pdeid_prepare_sanitizers)
  # No test here calls the C interface.
  get_target_property(libraries pdeid LINK_LIBRARIES)
  list(REMOVE_ITEM libraries pdeid_c)
  set_target_properties(pdeid PROPERTIES LINK_LIBRARIES "${libraries}")
  # Clang links the sanitizers' runtime into the programs alone.
  set_target_properties(pdeid PROPERTIES LINK_OPTIONS "")
  # These must be checked like the product, since Eigen then allocates differently.
  foreach(target kernel_tests_objects model_tests_objects)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
  foreach(target io_tests cli_tests)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_compile_definitions(${target} PRIVATE PDEID_SANITIZED)
  endforeach()
endfunction()
cmake_language(DEFER CALL pdeid_prepare_sanitizers)
