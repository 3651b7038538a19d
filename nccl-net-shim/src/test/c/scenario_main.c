/* The program test-host, which runs one scenario. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenarios.h"

#define RUN_IF_NAMED(name)             \
    if (strcmp(argv[1], #name) == 0) { \
        name(argv[2]);                 \
        return 0;                      \
    }

int count_ip_sockets(void) {
    int count = 0;
    for (int descriptor = 3; descriptor < 1024; descriptor++) {
        int domain;
        count += getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0
                 && (domain == AF_INET || domain == AF_INET6);
    }
    return count;
}

int main(int argc, char **argv) {
    EXPECT(argc == 3, "usage: test-host SCENARIO PLUGIN");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* A JVM's child inherits a blocked SIGQUIT. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(150);
    EACH_SCENARIO(RUN_IF_NAMED)
    fail("there is no scenario %s", argv[1]);
}
