/* Scenarios on the host's signals, stack, locale and environment. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios.h"

static const int HOSTS_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGXFSZ};
enum { SIGNAL_COUNT = sizeof HOSTS_SIGNALS / sizeof *HOSTS_SIGNALS };

static volatile sig_atomic_t caught;
static struct sigaction replaced;

static void record_signal(int number) {
    caught = number;
}

static void load_and_transfer(const char *plugin) {
    traffic_load(plugin);
    traffic_open();
    traffic_transfer(10, 100000);
}

static char *describe_host_state(void) {
    char *text;
    size_t size_bytes;
    FILE *out = open_memstream(&text, &size_bytes);
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction action;
        sigaction(HOSTS_SIGNALS[i], NULL, &action);
        fprintf(out, "%d:%p:%d ", HOSTS_SIGNALS[i], (void *)action.sa_handler, sigismember(&blocked, HOSTS_SIGNALS[i]));
    }
    fprintf(out, "locale %s, environment", setlocale(LC_ALL, NULL));
    for (char **entry = environ; *entry != NULL; entry++) {
        fprintf(out, " %p", (void *)*entry);
    }
    fclose(out);
    return text;
}

static int count_pipes(void) {
    int count = 0;
    struct stat status;
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        count += fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
    }
    return count;
}

/* Some signals have handlers before init and the rest get theirs after it; all arrive during traffic. */
void keep_host_state(const char *plugin) {
    for (int i = 0; i < SIGNAL_COUNT; i += 2) {
        signal(HOSTS_SIGNALS[i], record_signal);
    }
    char *before = describe_host_state();
    int pipes_before = count_pipes();
    load_and_transfer(plugin);
    /* A pipe to splice through is the last thing that the transport sets up. */
    traffic_transfer(20, 256 << 10);
    EXPECT(count_pipes() > pipes_before, "no stream began to splice");
    sleep_seconds(0.5);
    char *after = describe_host_state();
    EXPECT(strcmp(before, after) == 0, "before init: %s\nafter: %s", before, after);

    traffic_start();
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        signal(HOSTS_SIGNALS[i], record_signal);
        kill(getpid(), HOSTS_SIGNALS[i]);
        traffic_await(20);
        EXPECT(caught == HOSTS_SIGNALS[i], "signal %d did not reach the host", HOSTS_SIGNALS[i]);
    }
    traffic_stop();
}

/* A signal that the host blocks after init must wait for it, and not land on a thread of the JVM's. */
void wait_for_signal(const char *plugin) {
    load_and_transfer(plugin);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGTERM);
    sleep_seconds(0.1);
    EXPECT(sigwaitinfo(&wanted, NULL) == SIGTERM, "SIGTERM was lost");
}

/* Shutting a socket down makes the next write to it raise SIGPIPE. The host's own broken pipe must still kill it. */
void broken_pipe(const char *plugin) {
    signal(SIGPIPE, SIG_IGN);
    load_and_transfer(plugin);
    signal(SIGPIPE, SIG_DFL);
    for (int round = 0; round < 3; round++) {
        sleep_seconds(0.002);
        for (int descriptor = 3; descriptor < 256; descriptor++) {
            int listening = 1;
            getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
            if (!listening) {
                shutdown(descriptor, SHUT_WR);
            }
        }
        traffic_transfer(3, 64);
    }
    puts("the plugin's broken pipes did no harm");
    fflush(stdout);
    int ends[2];
    EXPECT(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) == 1, "the host outlived its broken pipe");
}

/* As crash reporters do: report, put the previous handler back and raise the signal again. */
static void report_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    dprintf(STDOUT_FILENO, "the host's handler saw a fault at %p\n", info->si_addr);
    sigaction(number, &replaced, NULL);
    raise(number);
}

static void install_crash_reporter(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_NODEFER},
              &replaced);
}

static void crash_during_traffic(void) {
    traffic_transfer(10, 64);
    traffic_start();
    traffic_await(100);
    int *volatile unmapped = (int *)0x40;
    *unmapped = 1;
}

void crash_with_early_handler(const char *plugin) {
    install_crash_reporter();
    crash_with_no_handler(plugin);
}

void crash_with_late_handler(const char *plugin) {
    load_and_transfer(plugin);
    install_crash_reporter();
    crash_during_traffic();
}

void crash_with_no_handler(const char *plugin) {
    load_and_transfer(plugin);
    crash_during_traffic();
}

/* A JVM would put its guard pages 1 MiB below the top of the main thread's stack. */
void deep_stack(const char *plugin) {
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    load_and_transfer(plugin);
    size_t depth_bytes = (stack.rlim_cur < 8 << 20 ? stack.rlim_cur : 8 << 20) / 4 * 3;
    volatile char frame[depth_bytes];
    for (size_t at = depth_bytes; at >= 1024; at -= 1024) {
        frame[at - 1] = 1;
    }
    traffic_transfer(frame[depth_bytes - 1], 64);
}
