#include "tools/ptx/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/process/driver.h"
#include "tools/ptx/ptx_edit.h"

enum { LIMIT_SECONDS = 1800 };
enum outcome { COMPILED, REJECTED, NO_COMPILER };

/* Puts the first error of a compiler's log in `why`. A compiler that is too old for the PTX or for
 * the GPU is as good as none. */
static enum outcome read_error(const char *log, struct reason *why) {
    size_t size = 0;
    char *text = files_read(log, &size, why);
    const char *error = text ? strstr(text, "error") : NULL;
    error = error || !text ? error : strstr(text, "fatal");
    error = error ? error + strlen("error") : text ? text : "";
    error += strspn(error, " :");
    char *line = memory_need(strndup(error, strcspn(error, "\n")));
    bool is_too_old = strstr(line, "Unsupported .version") || strstr(line, "gpu-name");
    reason_format(why, "it does not compile: %s", line);
    free(line);
    free(text);
    return is_too_old ? NO_COMPILER : REJECTED;
}

static enum outcome with_ptxas(const char *text, int architecture, const char *path,
                               const char *log, struct reason *why) {
    const char *home = getenv("CUDA_HOME");
    char variant[] = {ptx_edit_variant(text), '\0'};
    char *source = memory_need(text_format("%s.source", path));
    char *target = memory_need(text_format("-arch=sm_%d%s", architecture, variant));
    char *in_home = memory_need(text_format("%s/bin/ptxas", home ? home : "/usr/local/cuda"));
    bool has_lines = strstr(text, ".loc") && !strstr(text, ", debug");
    char *command[] = {"ptxas", target, source, "-o", (char *)path, has_lines ? "-lineinfo" : NULL,
                       NULL};
    struct child_options options = {LIMIT_SECONDS * SECOND, log, true};
    struct child_result result;
    bool started = files_replace(source, text, strlen(text), why) &&
                   (child_run(command, options, &result, why) ||
                    (command[0] = in_home, child_run(command, options, &result, why)));
    enum outcome outcome = !started ? NO_COMPILER : result.status ? read_error(log, why) : COMPILED;
    unlink(source);
    free(source);
    free(target);
    free(in_home);
    return outcome;
}

static bool link_here(const char *text, const char *path, struct reason *why) {
    enum { INPUT_PTX = 1, ERROR_LOG = 5, ERROR_LOG_BYTES = 6, LINE_INFO = 13 };
    char errors[512] = "";
    int options[] = {ERROR_LOG, ERROR_LOG_BYTES, LINE_INFO};
    uintptr_t values[] = {(uintptr_t)errors, sizeof errors, 1};
    struct driver driver;
    void *link = NULL;
    void *cubin = NULL;
    size_t size = 0;
    if (!driver_open(&driver, why))
        return false;
    if (driver.link_create(3, options, (void **)values, &link) ||
        driver.link_add(link, INPUT_PTX, (void *)text, strlen(text) + 1, "sweep", 0, NULL, NULL) ||
        driver.link_complete(link, &cubin, &size))
        return fail(why, "%s", errors);
    return files_replace(path, cubin, size, why);
}

static bool with_driver(const char *text, const char *path, const char *log, struct reason *why) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        unsetenv("CUDA_INJECTION64_PATH");
        alarm(LIMIT_SECONDS);
        bool linked = link_here(text, path, why);
        if (!linked)
            files_replace(log, why->text, strlen(why->text), &(struct reason){0});
        _exit(!linked);
    }
    int status = -1;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return true;
    read_error(log, why);
    return false;
}

struct cubin *compile_ptx(const char *text, int architecture, const char *path,
                          struct reason *why) {
    char *log = memory_need(text_format("%s.log", path));
    enum outcome outcome = with_ptxas(text, architecture, path, log, why);
    size_t size = 0;
    char *bytes =
        outcome == COMPILED || (outcome == NO_COMPILER && with_driver(text, path, log, why))
            ? files_read(path, &size, why)
            : NULL;
    struct cubin *cubin =
        bytes ? cubin_read((struct bytes){(const uint8_t *)bytes, size}, why) : NULL;
    if (!cubin)
        unlink(path);
    unlink(log);
    free(log);
    free(bytes);
    return cubin;
}
