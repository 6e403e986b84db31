cmake_minimum_required(VERSION 3.18)
project(spillscope VERSION 0.2.0 LANGUAGES C)

option(SPILLSCOPE_LIBRARY "Build libspillscope.so, which needs CUDA's and CUPTI's headers" ON)
option(SPILLSCOPE_TESTS "Build the tests, which need nvcc" OFF)
option(SPILLSCOPE_WERROR "Make warnings errors" OFF)
set(SPILLSCOPE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")
set(SPILLSCOPE_OTHER_HEADERS "" CACHE STRING "For the tests: see cmake/other_headers.cmake")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The tool finds the library at ../lib, in the build tree as where it is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE SPILLSCOPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes
                    -ffunction-sections -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(SPILLSCOPE_WERROR)
    add_compile_options(-Werror)
endif()
if(SPILLSCOPE_SANITIZE)
    add_compile_options(-fsanitize=${SPILLSCOPE_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -UNDEBUG)
    add_link_options(-fsanitize=${SPILLSCOPE_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

function(spillscope_part name folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main[.]c$")
    file(GLOB_RECURSE texts CONFIGURE_DEPENDS ${folder}/*.sql ${folder}/*.ptx ${folder}/*.html
         ${folder}/*.css ${folder}/*.js)
    add_library(${name} STATIC ${sources})
    embed_texts(${name} ${texts})
    target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

spillscope_part(base base ${IBERTY_LIBRARY} Threads::Threads m)
spillscope_part(schema schema base ${SQLITE_LIBRARY} ${CMAKE_DL_LIBS} m)
spillscope_part(cubin collectors/cubin schema ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
spillscope_part(tools tools cubin ${DW_LIBRARIES})

add_executable(spillscope tools/main.c)
target_link_libraries(spillscope PRIVATE tools)
if(SKBUILD)
    # In a wheel, all else is data. pip puts both below one prefix, so ../lib holds there too.
    install(TARGETS spillscope RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    install(TARGETS spillscope RUNTIME DESTINATION bin)
endif()

if(SPILLSCOPE_LIBRARY)
    include(cmake/cuda.cmake)
    file(GLOB sources CONFIGURE_DEPENDS collectors/*.c)
    add_library(collectors STATIC ${sources})
    target_link_libraries(collectors PUBLIC cubin cuda_headers)

    # All but entry/, so that unit tests can link any part without starting the library.
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS inject/*.c)
    list(FILTER sources EXCLUDE REGEX "/inject/entry/[^/]*$")
    add_library(inject STATIC ${sources})
    embed_texts(inject ${PROJECT_SOURCE_DIR}/inject/replay/compare_pages.ptx)
    target_link_libraries(inject PUBLIC collectors)

    file(GLOB entry CONFIGURE_DEPENDS inject/entry/*.c)
    add_library(library SHARED ${entry})
    set_target_properties(library PROPERTIES
        OUTPUT_NAME spillscope
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
        LINK_DEPENDS ${PROJECT_SOURCE_DIR}/inject/entry/exports.map)
    # Whole, since only NVTX calls the functions that it looks up.
    target_link_libraries(library PRIVATE -Wl,--whole-archive inject -Wl,--no-whole-archive)
    # A launch passes through a dozen files, after the driver has had the instruction cache.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT has_lto LANGUAGES C)
    if(has_lto)
        target_compile_options(inject PRIVATE -flto)
        target_link_options(inject INTERFACE -flto)
    endif()
    # nodelete: its thread and callbacks must outlive a dlclose.
    target_link_options(library PRIVATE
        LINKER:--version-script=${PROJECT_SOURCE_DIR}/inject/entry/exports.map LINKER:-z,nodelete)
    install(TARGETS library LIBRARY DESTINATION lib)
    include(cmake/other_headers.cmake)
endif()

include(cmake/package.cmake)

if(SPILLSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
