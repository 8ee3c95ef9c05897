add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(kernels)
add_subdirectory(model)
