# Only headers are needed: the driver and CUPTI are found at run time.

# When pip builds, it has installed NVIDIA's packages that pyproject.toml names.
function(find_pip_headers)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')"
                    OUTPUT_VARIABLE folders)
    list(TRANSFORM folders APPEND /nvidia/cu13/include)
    foreach(folder IN LISTS folders)
        if(EXISTS "${folder}/cupti.h" AND EXISTS "${folder}/cuda.h" AND EXISTS "${folder}/crt"
           AND EXISTS "${folder}/nvtx3")
            set(CUDA_INCLUDE "${folder}" CACHE PATH "")
            set(CUPTI_INCLUDE "${folder}" CACHE PATH "")
        endif()
    endforeach()
endfunction()

function(find_toolkit_headers)
    find_program(NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
    set(roots $ENV{CUDA_HOME})
    if(NVCC)
        # nvcc may be a wrapper script far from the toolkit, so it is asked first.
        execute_process(COMMAND "${NVCC}" --dryrun -E -x cu /dev/null OUTPUT_QUIET
                        ERROR_VARIABLE steps)
        if(steps MATCHES "#[$] TOP=([^\n]+)")
            list(APPEND roots "${CMAKE_MATCH_1}")
        endif()
        get_filename_component(nvcc_root "${NVCC}/../.." ABSOLUTE)
        list(APPEND roots ${nvcc_root})
    endif()
    set(suffixes include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
    find_path(CUDA_INCLUDE cuda_occupancy.h HINTS ${roots} PATH_SUFFIXES ${suffixes})
    find_path(CUPTI_INCLUDE cupti_range_profiler.h HINTS ${roots} PATH_SUFFIXES ${suffixes})
endfunction()

if(SKBUILD)
    find_pip_headers()
endif()
find_toolkit_headers()
if(NOT CUDA_INCLUDE OR NOT CUPTI_INCLUDE)
    message(FATAL_ERROR "The library needs the headers of CUDA and CUPTI 12.6 or later. Set "
                        "CUDA_HOME to a toolkit, or build the tool alone with "
                        "-DSPILLSCOPE_LIBRARY=OFF.")
endif()
message(STATUS "CUPTI's headers: ${CUPTI_INCLUDE}")

# What goes with the headers of any release. CUDA 13's cuda.h has the same define; without it, a
# build with CUDA 12's would give a MIG instance the UUID of its whole GPU.
add_library(cuda_compat INTERFACE)
target_include_directories(cuda_compat SYSTEM INTERFACE ${PROJECT_SOURCE_DIR}/collectors/compat)
target_compile_definitions(cuda_compat INTERFACE cuDeviceGetUuid=cuDeviceGetUuid_v2)

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE} ${CUPTI_INCLUDE})
target_link_libraries(cuda_headers INTERFACE cuda_compat)
