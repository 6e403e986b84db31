#include "schema/database.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

extern const char tables_sql[], views_sql[], code_views_sql[], cause_views_sql[], sweep_views_sql[];

_Static_assert(SQLITE_VERSION_NUMBER >= 3035000,
               "before 3.35, SQLite cannot turn a file's views off and keep temporary ones");

static const char magic[] = "SQLite format 3";

/* Offsets in the header of an SQLite file. */
enum {
    HEADER_PAGE_SIZE = 16,
    HEADER_CHANGE_COUNTER = 24,
    HEADER_PAGE_COUNT = 28,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
    HEADER_BYTES = 100,
};

bool database_fail(sqlite3 *database, struct reason *why) {
    return fail(why, "%s", sqlite3_errmsg(database));
}

bool database_run(sqlite3 *database, const char *script, struct reason *why) {
    return sqlite3_exec(database, script, NULL, NULL, NULL) == SQLITE_OK ||
           database_fail(database, why);
}

static sqlite3 *connect_to(const char *uri, int flags, struct reason *why) {
    sqlite3 *database = NULL;
    if (sqlite3_open_v2(uri, &database, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL) ==
            SQLITE_OK &&
        database_run(database, "PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF", why))
        return database;
    database_fail(database, why);
    sqlite3_close(database);
    return NULL;
}

sqlite3 *database_create(struct reason *why) {
    char identity[96];
    sqlite3_snprintf(sizeof identity, identity,
                     "PRAGMA application_id = %d; PRAGMA user_version = %d",
                     DATABASE_APPLICATION_ID, FORMAT_VERSION);
    sqlite3 *database = connect_to(":memory:", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, why);
    if (database && database_run(database, identity, why) &&
        database_run(database, tables_sql, why) && database_run(database, views_sql, why) &&
        database_run(database, code_views_sql, why) &&
        database_run(database, cause_views_sql, why) &&
        database_run(database, sweep_views_sql, why))
        return database;
    sqlite3_close(database);
    return NULL;
}

static uint32_t big_endian(const unsigned char *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

bool database_is_recording(const unsigned char *start, size_t size) {
    return size >= HEADER_BYTES && memcmp(start, magic, sizeof magic) == 0 &&
           big_endian(start + HEADER_APPLICATION_ID) == DATABASE_APPLICATION_ID;
}

static bool check_header(const char *path, const unsigned char *header, int64_t size,
                         struct reason *why) {
    if (size == 0)
        return fail(why, "%s is empty", path);
    if (memcmp(header, ELFMAG, SELFMAG) == 0)
        return fail(
            why, "%s is code, not a recording; 'spillscope inspect -o FILE' makes one of it", path);
    if (memcmp(header, magic, size < (int64_t)sizeof magic ? (size_t)size : sizeof magic) != 0)
        return fail(why, "%s is not a spillscope recording: it is no SQLite database", path);
    if (size < HEADER_BYTES)
        return fail(why, "%s is truncated: it ends inside its header", path);
    if (big_endian(header + HEADER_APPLICATION_ID) != DATABASE_APPLICATION_ID)
        return fail(why, "%s is not a spillscope recording: it is another SQLite database", path);
    uint32_t version = big_endian(header + HEADER_USER_VERSION);
    if (version > FORMAT_VERSION)
        return fail(why, "%s has format %u, newer than the %d that this spillscope reads; upgrade",
                    path, version, FORMAT_VERSION);
    if (version == 0)
        return fail(why, "%s is damaged: it has no format version", path);
    int64_t page_bytes = header[HEADER_PAGE_SIZE] << 8 | header[HEADER_PAGE_SIZE + 1] << 16;
    int64_t whole = page_bytes * big_endian(header + HEADER_PAGE_COUNT);
    return size >= whole || fail(why, "%s is truncated: it has %lld of its %lld bytes", path,
                                 (long long)size, (long long)whole);
}

/* SQLite takes an empty file for an empty database, and notices a cut only when it reads there. */
static bool check_file(const char *path, int *version, struct reason *why) {
    unsigned char header[HEADER_BYTES] = {0};
    struct stat status;
    bool sound = false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0 ||
        (S_ISREG(status.st_mode) && read(file, header, sizeof header) < 0))
        reason_format(why, "cannot read %s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        reason_format(why, "cannot read %s: it is %s", path,
                      S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    else
        sound = check_header(path, header, status.st_size, why);
    if (file >= 0)
        close(file);
    *version = (int)big_endian(header + HEADER_USER_VERSION);
    return sound;
}

/* A recording is replaced, never changed in place, so it is immutable: that spares the locks and
 * side files that a read-only folder would refuse. Free the result with sqlite3_free. */
static char *checked_uri(const char *path, int *version, struct reason *why) {
    if (!check_file(path, version, why))
        return NULL;
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, path[0] == '/' ? "file:" : "file:./");
    for (; *path; path++)
        sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*path);
    sqlite3_str_appendall(uri, "?mode=ro&immutable=1");
    char *text = sqlite3_str_finish(uri);
    if (!text)
        reason_format(why, "out of memory");
    return text;
}

/* `object` is a row of the model's sqlite_master: its name, and for a view its definition. */
static bool present_object(sqlite3_stmt *object, const struct format_source *source,
                           struct reason *why) {
    const char *name = (const char *)sqlite3_column_text(object, 0);
    const char *view = (const char *)sqlite3_column_text(object, 1);
    char *sql = NULL;
    if (view) {
        sql = sqlite3_mprintf("CREATE TEMP %s", view + strlen("CREATE "));
    } else if (name) {
        char *select =
            format_select(sqlite3_db_handle(object), source, name, (const char *[]){NULL}, why);
        if (!select)
            return false;
        sql = sqlite3_mprintf("CREATE TEMP VIEW %s AS %z", name, select);
    }
    bool made = sql ? database_run(source->database, sql, why) : fail_memory(why);
    sqlite3_free(sql);
    return made;
}

/* Gives each table and view of an empty recording a temporary view of the same name in `source`.
 * SQLite looks for a name among the temporary ones first. */
static bool present_current_format(const struct format_source *source, struct reason *why) {
    static const char objects_sql[] = "SELECT name, CASE type WHEN 'view' THEN sql END "
                                      "FROM sqlite_master WHERE type IN ('table', 'view')";
    sqlite3 *model = database_create(why);
    sqlite3_stmt *objects = NULL;
    bool made = model && (sqlite3_prepare_v2(model, objects_sql, -1, &objects, NULL) == SQLITE_OK ||
                          database_fail(model, why));
    int status = SQLITE_OK;
    while (made && (status = sqlite3_step(objects)) == SQLITE_ROW)
        made = present_object(objects, source, why);
    made = made && (status == SQLITE_DONE || database_fail(model, why));
    sqlite3_finalize(objects);
    sqlite3_close(model);
    return made;
}

sqlite3 *database_open(const char *path, struct reason *why) {
    struct format_source source = {.schema = "main"};
    char *uri = checked_uri(path, &source.version, why);
    if (!uri)
        return NULL;
    sqlite3 *database = source.database = connect_to(uri, SQLITE_OPEN_READONLY, why);
    sqlite3_free(uri);
    if (database) {
        sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0); /* Stops VACUUM INTO as well. */
    }
    if (database && database_run(database, "SELECT count(*) FROM sqlite_master", why) &&
        present_current_format(&source, why) &&
        database_run(database, "SELECT count(*) FROM runs", why))
        return database;
    reason_format(why, "%s is damaged: %s", path, why->text);
    sqlite3_close(database);
    return NULL;
}

/* SQLite counts each change to a file in its header, and none to a database in memory. */
bool database_is_as_saved(sqlite3 *database) {
    sqlite3_file *file = NULL;
    unsigned char header[HEADER_BYTES];
    if (sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file) != 0)
        return false;
    return !file->pMethods || (file->pMethods->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
                               big_endian(header + HEADER_USER_VERSION) == FORMAT_VERSION &&
                               big_endian(header + HEADER_CHANGE_COUNTER) == 0);
}

bool database_attach(sqlite3 *database, const char *path, struct format_source *source,
                     struct reason *why) {
    *source = (struct format_source){.database = database, .schema = "input"};
    char *uri = checked_uri(path, &source->version, why);
    if (!uri)
        return false;
    sqlite3_stmt *attach = NULL;
    bool attached = sqlite3_prepare_v2(database, "ATTACH ? AS input", -1, &attach, NULL) == 0 &&
                    sqlite3_bind_text(attach, 1, uri, -1, SQLITE_STATIC) == SQLITE_OK &&
                    sqlite3_step(attach) == SQLITE_DONE;
    if (!attached)
        reason_format(why, "%s is damaged: %s", path, sqlite3_errmsg(database));
    sqlite3_finalize(attach);
    sqlite3_free(uri);
    return attached;
}

char *database_save(sqlite3 *database, const char *path, bool replace, struct reason *why) {
    sqlite3_int64 size = 0;
    unsigned char *bytes = sqlite3_serialize(database, "main", &size, 0);
    char *name = replace ? strdup(path) : NULL;
    if (!bytes || (replace && !name)) {
        reason_format(why, "cannot write %s: out of memory", path);
        free(name);
        name = NULL;
    } else if (!replace) {
        name = files_create(path, bytes, (size_t)size, why);
    } else if (!files_replace(path, bytes, (size_t)size, why)) {
        free(name);
        name = NULL;
    }
    sqlite3_free(bytes);
    return name;
}
