# For the tests: the library again, with the headers of other CUDA releases. Each folder in
# SPILLSCOPE_OTHER_HEADERS is a conda environment, and gives other_headers/NAME/libspillscope.so.
# Only the parts that see CUDA are compiled again, and without optimising.
foreach(environment ${SPILLSCOPE_OTHER_HEADERS})
    get_filename_component(name ${environment} NAME)
    set(target library_with_${name})
    add_library(${target} SHARED $<TARGET_PROPERTY:collectors,SOURCES>
                $<TARGET_PROPERTY:inject,SOURCES> $<TARGET_PROPERTY:library,SOURCES>)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME spillscope
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/other_headers/${name}
        EXPORT_COMPILE_COMMANDS OFF) # Or clang-tidy would check each file once more.
    target_include_directories(${target} SYSTEM PRIVATE
        ${environment}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
    target_compile_options(${target} PRIVATE -O0 -g0 -Werror)
    target_link_libraries(${target} PRIVATE cubin cuda_compat)
    target_link_options(${target} PRIVATE LINKER:--no-undefined
        LINKER:--version-script=${PROJECT_SOURCE_DIR}/inject/entry/exports.map LINKER:-z,nodelete)
endforeach()
