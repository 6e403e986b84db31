/* Writes the records of one run into a database in memory. For one thread at a time.
 * Putting a record again replaces it. A failure is kept, and reported by store_save. */
#pragma once

#include "base/reason.h"
#include "schema/records.h"

struct store;

/* An empty store, to be ended by store_finish or store_free. NULL on failure. */
struct store *store_create(struct reason *why);
void store_free(struct store *store);

/* Whether a record was lost, as when memory ran out. That is final: later puts are ignored, and
 * every save fails without touching the file. To go on, free the store and put every record, old
 * ones too, into a new one. A save that could not write its file does not make this true. */
bool store_has_failed(const struct store *store);

void store_put_run(struct store *store, const struct run_record *run);
void store_put_setting(struct store *store, const char *name, const char *value);
void store_put_note(struct store *store, const char *note);
void store_put_device(struct store *store, const struct device_record *device);
void store_put_kernel(struct store *store, const struct kernel_record *kernel);
void store_put_line_table(struct store *store, const struct line_table_record *lines);
void store_put_kept_cubin(struct store *store, int64_t cubin_key, const void *zstd, size_t bytes);
void store_put_shape(struct store *store, const struct shape_record *shape);
void store_put_counters(struct store *store, int shape_no, const struct counters_record *counters);
void store_put_sass(struct store *store, int shape_no, const struct kernel_record *kernel,
                    const struct sass_record *sass);

/* `samples` are all that the kernel has had so far, or NULL. `reason` says why they are too few, or
 * is NULL. */
void store_put_samples(struct store *store, int device, const struct kernel_record *kernel,
                       const struct samples_record *samples, const struct explanation *reason);

/* Marks a kernel that has been put as -rdc code before its device link. */
void store_put_unlinked(struct store *store, int64_t kernel_key);

/* Unlike the others, it adds a row each time. */
void store_put_skipped(struct store *store, const struct skipped_record *skipped);

/* Adds the kept summary to a large recording. Call it again if more is put afterwards. */
void store_put_summary(struct store *store);

/* As database_save. After a failure it can be called again, unless store_has_failed. */
char *store_save(struct store *store, const char *path, bool replace, struct reason *why);

/* Ends the store and hands over its database, for sqlite3_close. NULL if it lost a record. */
struct sqlite3 *store_finish(struct store *store, struct reason *why);
