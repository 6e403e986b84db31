# Only headers are needed: the driver and CUPTI are found at run time.
find_program(NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
set(roots $ENV{CUDA_HOME})
if(NVCC)
    # nvcc may be a wrapper script far from the toolkit, so it is asked first.
    execute_process(COMMAND "${NVCC}" --dryrun -E -x cu /dev/null OUTPUT_QUIET ERROR_VARIABLE steps)
    if(steps MATCHES "#[$] TOP=([^\n]+)")
        list(APPEND roots "${CMAKE_MATCH_1}")
    endif()
    get_filename_component(nvcc_root "${NVCC}/../.." ABSOLUTE)
    list(APPEND roots ${nvcc_root})
endif()
set(suffixes include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(CUDA_INCLUDE cuda_occupancy.h HINTS ${roots} PATH_SUFFIXES ${suffixes})
find_path(CUPTI_INCLUDE cupti_range_profiler.h HINTS ${roots} PATH_SUFFIXES ${suffixes})
if(NOT CUDA_INCLUDE OR NOT CUPTI_INCLUDE)
    message(FATAL_ERROR "The library needs the headers of CUDA and CUPTI 12.6 or later. Set "
                        "CUDA_HOME to a toolkit, or build the tool alone with "
                        "-DSPILLSCOPE_LIBRARY=OFF.")
endif()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE
    ${CUDA_INCLUDE} ${CUPTI_INCLUDE} ${PROJECT_SOURCE_DIR}/collectors/compat)
