#include "tools/process/child.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "tools/common/memory.h"

static const int stopping[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t interruption;
static sigset_t held; /* Those that only child_hold_signals has blocked. */

static void note_signal(int number) {
    if (number != SIGUSR1 && number != SIGUSR2 && number != SIGCHLD)
        interruption = number;
}

void child_defer_signals(void) {
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (signal(stopping[i], note_signal) == SIG_IGN)
            signal(stopping[i], SIG_IGN);
}

void child_hold_signals(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (!sigismember(&blocked, stopping[i]))
            sigaddset(&held, stopping[i]);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

void child_release_signals(void) {
    sigprocmask(SIG_UNBLOCK, &held, NULL);
    sigemptyset(&held);
}

int child_interruption(void) {
    return interruption;
}

static pid_t parent_in(const char *status_path) {
    char line[256];
    long parent = 0;
    FILE *file = fopen(status_path, "re");
    while (file && !parent && fgets(line, sizeof line, file))
        parent = text_starts_with(line, "PPid:") ? strtol(line + strlen("PPid:"), NULL, 10) : 0;
    if (file)
        fclose(file);
    return (pid_t)parent;
}

/* As a subreaper, the tool inherits each generation when it has killed the one before. */
static void kill_descendants(void) {
    for (bool found = true; found;) {
        glob_t processes = {0};
        found = false;
        glob("/proc/[0-9]*/status", GLOB_NOSORT, NULL, &processes);
        for (size_t i = 0; i < processes.gl_pathc; i++) {
            pid_t process = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
            if (parent_in(processes.gl_pathv[i]) == getpid() && kill(process, SIGKILL) == 0)
                found |= waitpid(process, NULL, 0) == process;
        }
        globfree(&processes);
    }
}

static void wait_for(pid_t child, const sigset_t *signals, int64_t limit_ns,
                     struct child_result *result) {
    int64_t started_ns = clock_now_ns();
    while (waitpid(child, &result->status, WNOHANG) == 0) {
        int64_t left_ns = limit_ns ? started_ns + limit_ns - clock_now_ns() : SECOND;
        if (left_ns <= 0) {
            result->timed_out = true;
            kill(child, SIGKILL);
            waitpid(child, &result->status, 0);
            kill_descendants();
            break;
        }
        siginfo_t info;
        struct timespec left = clock_timespec(left_ns);
        int number = sigtimedwait(signals, &info, &left);
        if (number <= 0 || number == SIGCHLD)
            continue;
        note_signal(number);
        /* The terminal's own signals have reached the program already. */
        if (info.si_code != SI_KERNEL)
            kill(child, number);
    }
    result->elapsed_ns = clock_now_ns() - started_ns;
}

static int spawn(char *const *command, struct child_options options, sigset_t mask, pid_t *child) {
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (sigismember(&held, stopping[i]))
            sigdelset(&mask, stopping[i]);
    ARRAY(char *) variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!options.without_library || !strstr(*variable, "_INJECTION64_PATH="))
            memory_check(ARRAY_PUSH(variables, *variable));
    memory_check(ARRAY_PUSH(variables, NULL));
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (options.log) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, options.log,
                                         O_WRONLY | O_CREAT | O_TRUNC, 0666);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    fflush(stdout);
    int error = posix_spawnp(child, command[0], &actions, &attributes, command, variables.items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(variables.items);
    return error;
}

/* Blocks the signals that are waited for while a child runs. */
static void block_signals(sigset_t *signals, sigset_t *before) {
    sigemptyset(signals);
    sigaddset(signals, SIGCHLD);
    sigaddset(signals, SIGUSR1);
    sigaddset(signals, SIGUSR2);
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        sigaddset(signals, stopping[i]);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, there would be no status to wait for. */
    sigprocmask(SIG_BLOCK, signals, before);
}

/* A signal sent to the whole group must not end the tool before it has saved the recording. */
static void restore_signals(const sigset_t *signals, const sigset_t *before) {
    for (int number; (number = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
        note_signal(number);
    sigprocmask(SIG_SETMASK, before, NULL);
}

bool child_run(char *const *command, struct child_options options, struct child_result *result,
               struct reason *why) {
    sigset_t signals;
    sigset_t before;
    block_signals(&signals, &before);
    if (options.limit_ns)
        prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t child = 0;
    int error = spawn(command, options, before, &child);
    *result = (struct child_result){0};
    if (!error)
        wait_for(child, &signals, options.limit_ns, result);
    restore_signals(&signals, &before);
    return !error || fail(why, "cannot start %s: %s", command[0], strerror(error));
}

/* A forked copy of the tool. It leads a process group, so that one signal ends all that it starts.
 */
struct worker {
    pid_t process; /* 0 while there is none. */
    int64_t started_ns;
    struct child_result *result;
};

static size_t processor_count(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (size_t)count : 1;
}

/* Returns as fork does. If the tool is killed, the worker gets SIGTERM, and passes that on. */
static pid_t fork_worker(const sigset_t *mask) {
    fflush(NULL);
    pid_t process = fork();
    if (process >= 0)
        setpgid(process, process); /* Both do, since either may run first. */
    if (process == 0) {
        signal(SIGTERM, SIG_DFL);
        signal(SIGTTOU, SIG_IGN); /* It is in the terminal's background. */
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, mask, NULL);
    }
    return process;
}

/* Reaps the worker and its group, if it has ended or must end. */
static void tend_worker(struct worker *worker, int64_t limit_ns) {
    siginfo_t ended = {0};
    int64_t elapsed_ns = clock_now_ns() - worker->started_ns;
    /* Until it is reaped, its number cannot become another group's. */
    waitid(P_PID, (id_t)worker->process, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (!ended.si_pid && !interruption && elapsed_ns < limit_ns)
        return;
    kill(-worker->process, SIGKILL);
    waitpid(worker->process, &worker->result->status, 0);
    while (waitpid(-worker->process, NULL, 0) > 0)
        ;
    worker->result->timed_out = !ended.si_pid && !interruption;
    worker->result->elapsed_ns = elapsed_ns;
    worker->process = 0;
}

void child_fork_all(size_t count, int (*work)(size_t index, void *state), void *state,
                    int64_t limit_ns, struct child_result *results) {
    size_t worker_count = processor_count();
    struct worker *workers = memory_need(calloc(worker_count, sizeof *workers));
    sigset_t signals;
    sigset_t before;
    block_signals(&signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < count; i++)
        results[i] = (struct child_result){.status = W_EXITCODE(0, SIGKILL)};
    for (size_t next = 0, running = 1; running;) {
        running = 0;
        for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
            if (worker->process)
                tend_worker(worker, limit_ns);
            for (; !worker->process && next < count && !interruption; next++) {
                pid_t process = fork_worker(&before);
                if (process == 0)
                    _exit(work(next, state));
                *worker =
                    (struct worker){process > 0 ? process : 0, clock_now_ns(), &results[next]};
            }
            running += worker->process != 0;
        }
        int number = running ? sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = 1}) : 0;
        if (number > 0)
            note_signal(number);
    }
    restore_signals(&signals, &before);
    free(workers);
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
