/* The size and time that each source file had when it was compiled, from a DWARF line table. */
#pragma once

#include "collectors/cubin/file/bytes.h"

/* Zeros where ptxas did not find the file, as when its path is outside ASCII. */
struct file_stamp {
    uint64_t modified_s, bytes;
};

/* `path` is as line_table_real_path gives it. */
struct file_stamp file_stamps_find(struct bytes debug_line, const char *path);
