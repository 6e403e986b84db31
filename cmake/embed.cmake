# embed_texts(TARGET FILE...) compiles each file into a string: views.sql becomes views_sql.
if(CMAKE_SCRIPT_MODE_FILE)
    file(READ "${INPUT}" bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
    file(WRITE "${OUTPUT}" "const char ${NAME}[] = {${bytes}0};\n")
    return()
endif()

function(embed_texts target)
    foreach(input ${ARGN})
        get_filename_component(name "${input}" NAME)
        string(MAKE_C_IDENTIFIER ${name} name)
        set(output ${PROJECT_BINARY_DIR}/embedded/${name}.c)
        add_custom_command(OUTPUT ${output} DEPENDS "${input}" VERBATIM
            COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -DNAME=${name}
                    -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
        target_sources(${target} PRIVATE ${output})
    endforeach()
endfunction()
