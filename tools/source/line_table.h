/* A cubin's DWARF line table, decoded by libdw. */
#pragma once

#include "collectors/cubin/file/bytes.h"

struct line_table;

struct place {
    const char *path; /* As the compiler wrote it. It lives as long as the table. */
    int line;
};

/* Copies what it needs. What is damaged yields no lines. */
struct line_table *line_table_decode(struct bytes debug_line, struct bytes debug_str);
void line_table_free(struct line_table *table);

/* The line of an instruction, and then those where it was inlined. Returns how many. */
size_t line_table_find(const struct line_table *table, uint64_t address, struct place *places,
                       size_t capacity);

/* A place's path as the file system has it. The caller frees it. */
char *line_table_real_path(const char *path);
