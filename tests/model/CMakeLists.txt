find_package(GTest REQUIRED)

pdeid_backend_tests(model_tests pdeid_core convergence_test.cpp joint_law_test.cpp long_axis_test.cpp
                    medium_test.cpp operator_test.cpp penalties_test.cpp riesz_test.cpp scene.cpp
                    settings_test.cpp transport_test.cpp)
