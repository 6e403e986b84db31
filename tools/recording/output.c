#include "tools/recording/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "schema/kept_summary.h"
#include "tools/common/memory.h"
#include "tools/recording/overwrite.h"

static bool check_folder(const char *path, struct reason *why) {
    char *copy = memory_need(strdup(path));
    bool writable = access(dirname(copy), W_OK | X_OK) == 0 ||
                    fail(why, "cannot write %s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool output_claim(struct output *output, const struct invocation *invocation, const char *path,
                  struct reason *why) {
    *output = (struct output){.may_replace = verb_flag(invocation, "force") != NULL};
    if (!path || !*path)
        return fail(why, "name the file to write with -o FILE");
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return fail(why, "cannot write %s: %s", path, strerror(errno));
    if (path[strlen(path) - 1] == '/' ||
        (exists && stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return fail(why, "cannot write %s: it is not a regular file", path);
    if (exists && !overwrite_check(path, invocation, why))
        return false;
    if (exists && !output->may_replace)
        return fail(why, "%s exists; --force replaces it", path);
    output->path = memory_need(strdup(path));
    return check_folder(path, why);
}

bool output_save(struct output *output, sqlite3 *database, struct reason *why) {
    /* The program, or a sweep's build, may have made an executable of that name since the claim. */
    bool may_replace = output->may_replace && overwrite_check(output->path, NULL, why);
    char *path = kept_summary_drop(database, why) && kept_summary_add(database, why)
                     ? database_save(database, output->path, may_replace, why)
                     : NULL;
    if (!path)
        return false;
    if (strcmp(path, output->path) != 0)
        log_line("%s has appeared meanwhile, so this is in %s", output->path, path);
    free(output->path);
    *output = (struct output){path, true};
    return true;
}
