/* Prints the tables of an annotation as text or Markdown. */
#pragma once

#include "tools/annotate/annotation.h"

/* With its heading. For CSV and JSON, give the table to print_table instead. */
void annotation_print_registers(enum format format, const struct table *registers);

/* A table for each file. */
void annotation_print_source(enum format format, const struct table *source);

/* A table for each function. If the instructions have no text, only the sites are listed. */
void annotation_print_instructions(enum format format, const struct table *instructions);
