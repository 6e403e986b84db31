#include "tools/child.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

static void wait_for(pid_t child, const sigset_t *signals, struct child_result *result) {
    while (waitpid(child, &result->status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        if (number <= 0 || number == SIGCHLD)
            continue;
        result->interrupted |= number != SIGUSR1 && number != SIGUSR2;
        /* The terminal's own signals have reached the program already. */
        if (info.si_code != SI_KERNEL)
            kill(child, number);
    }
}

bool child_run(char *const *command, struct child_result *result, struct reason *why) {
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, there would be no status to wait for. */
    sigprocmask(SIG_BLOCK, &signals, &before);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    fflush(stdout);
    pid_t child = 0;
    int error = posix_spawnp(&child, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);

    *result = (struct child_result){0};
    if (!error)
        wait_for(child, &signals, result);
    /* A signal sent to the whole group must not end the tool before it has saved the recording. */
    while (!error && sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        ;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !error || fail(why, "cannot start %s: %s", command[0], strerror(error));
}

int child_pass_on(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    fflush(stdout);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* The program's core file is the one wanted. */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
