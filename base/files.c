#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"

enum { MAX_NUMBERED_NAMES = 100000, MAX_READ_BYTES = 1 << 30 };

long files_rank(void) {
    /* The innermost launcher first: torchrun runs under srun, not the other way round. */
    static const char *const variables[] = {"RANK",        "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK",    "MV2_COMM_WORLD_RANK",  "PALS_RANKID",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        long rank = 0;
        if (value && text_to_long(value, 0, INT_MAX, &rank))
            return rank;
    }
    return -1;
}

static bool put_placeholder(FILE *out, char letter) {
    char host[HOST_NAME_MAX + 1] = "";
    long rank = files_rank();
    switch (letter) {
    case 'h':
        gethostname(host, sizeof host - 1);
        return fputs(host, out) >= 0;
    case 'p':
        return fprintf(out, "%d", (int)getpid()) > 0;
    case 'r':
        return fprintf(out, "%ld", rank < 0 ? 0 : rank) > 0;
    case '%':
        return fputc('%', out) > 0;
    default:
        return false;
    }
}

char *files_expand(const char *pattern, struct reason *why) {
    char *path = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&path, &size);
    bool known = true;
    for (const char *at = pattern; out && known && *at; at++) {
        if (*at == '%')
            known = put_placeholder(out, *++at);
        else
            fputc(*at, out);
    }
    if (!out || fclose(out) != 0)
        reason_format(why, "out of memory");
    else if (!known)
        reason_format(why, "'%s' has a %% that is not %%h, %%p or %%r; write %%%% for the sign",
                      pattern);
    else
        return path;
    free(path);
    return NULL;
}

char *files_absolute(const char *path, struct reason *why) {
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = path[0] == '/' ? strdup(path) : NULL;
    if (folder)
        absolute = text_format("%s/%s", folder, path);
    if (!absolute)
        reason_format(why, "cannot locate %s: %s", path, strerror(errno));
    free(folder);
    return absolute;
}

char *files_read(const char *path, size_t *size, struct reason *why) {
    struct stat status;
    char *bytes = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0) {
        reason_format(why, "cannot read %s: %s", path, strerror(errno));
    } else if (!S_ISREG(status.st_mode) || status.st_size > MAX_READ_BYTES) {
        reason_format(why, "cannot read %s: it is not a regular file of up to 1 GiB", path);
    } else {
        *size = (size_t)status.st_size;
        bytes = calloc(1, *size + 1);
        if (!bytes || read(file, bytes, *size) != status.st_size) {
            reason_format(why, "cannot read %s: %s", path, strerror(errno));
            free(bytes);
            bytes = NULL;
        }
    }
    if (file >= 0)
        close(file);
    return bytes;
}

bool files_are_same(const char *path, const char *other_path) {
    struct stat one;
    struct stat other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool fail_write(const char *path, struct reason *why) {
    return fail(why, "cannot write %s: %s", path, strerror(errno));
}

static bool write_all(int file, const char *bytes, size_t size) {
    while (size) {
        ssize_t written = write(file, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

/* Writing past `ulimit -f` would kill the process with SIGXFSZ. */
static bool fits_limit(size_t size) {
    struct rlimit limit;
    bool fits = getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
    errno = fits ? errno : EFBIG;
    return fits;
}

/* Otherwise a crash of the machine can leave the new name on a file without its bytes. EINVAL is
 * the answer of a file system that has nothing to flush to. */
static bool flush_to_disk(int file) {
    return fsync(file) == 0 || errno == EINVAL;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Writes a hidden file in the folder of `path`, and returns its name. */
static char *write_draft(const char *path, const void *bytes, size_t size, struct reason *why) {
    char *draft = text_format("%.*s.spillscope-%d-%llx.tmp", (int)(base_name(path) - path), path,
                              (int)getpid(), (unsigned long long)clock_now_ns());
    int file = draft ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    bool written =
        file >= 0 && fits_limit(size) && write_all(file, bytes, size) && flush_to_disk(file);
    if (file >= 0 && close(file) != 0)
        written = false;
    if (written)
        return draft;
    fail_write(path, why);
    if (file >= 0)
        unlink(draft);
    free(draft);
    return NULL;
}

bool files_replace(const char *path, const void *bytes, size_t size, struct reason *why) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(why, "cannot write %s: it is not a regular file", path);
    char *draft = write_draft(path, bytes, size, why);
    if (!draft)
        return false;
    bool renamed = rename(draft, path) == 0 || fail_write(path, why);
    if (!renamed)
        unlink(draft);
    free(draft);
    return renamed;
}

static char *numbered_name(const char *path, int number) {
    if (number == 0)
        return strdup(path);
    const char *dot = strrchr(base_name(path), '.');
    const char *suffix = dot && dot != base_name(path) ? dot : path + strlen(path);
    return text_format("%.*s-%d%s", (int)(suffix - path), path, number, suffix);
}

/* Gives `draft` the name `path`, or fails with EEXIST. */
static bool claim(const char *draft, const char *path) {
    if (link(draft, path) == 0)
        return true;
    if (errno == EEXIST)
        return false;
    /* Some file systems have no hard links. There the name is empty for a moment. */
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file >= 0 && close(file) == 0 && rename(draft, path) == 0;
}

char *files_create(const char *path, const void *bytes, size_t size, struct reason *why) {
    char *draft = write_draft(path, bytes, size, why);
    if (!draft)
        return NULL;
    char *name = NULL;
    bool taken = true;
    for (int number = 0; taken && number < MAX_NUMBERED_NAMES; number++) {
        name = numbered_name(path, number);
        if (name && claim(draft, name))
            break;
        taken = errno == EEXIST;
        fail_write(path, why);
        free(name);
        name = NULL;
    }
    unlink(draft);
    free(draft);
    return name;
}
