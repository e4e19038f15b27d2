#include "os/process.h"

#include "base/error.h"
#include "os/descriptor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

bool rri_read_text(const char *path, char *text, size_t size)
{
    int fd = rri_open_at(AT_FDCWD, path, O_RDONLY, 0);
    if (fd < 0)
        return false;
    ssize_t got = read(fd, text, size - 1);
    close(fd);
    text[got > 0 ? got : 0] = '\0';
    return got > 0;
}

uint64_t rri_own_pid_namespace(void)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino : 0;
}

struct rri_identity rri_identify_self(void)
{
    struct rri_identity self = {.pid = (uint32_t)getpid(),
                                .pid_namespace = rri_own_pid_namespace()};
    if (rri_read_text("/proc/self/comm", self.name, sizeof self.name))
        self.name[strcspn(self.name, "\n")] = '\0';
    return self;
}

bool rri_is_self(uint32_t pid, uint64_t pid_namespace)
{
    return pid == (uint32_t)getpid() && pid_namespace == rri_own_pid_namespace();
}

bool rri_process_exists(uint32_t pid)
{
    return getpgid((pid_t)pid) >= 0;
}

bool rri_name_process(uint32_t pid, uint64_t pid_namespace, char name[RRI_PROCESS_NAME])
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%u/comm", pid);
    if (pid_namespace != rri_own_pid_namespace() || !rri_read_text(path, name, RRI_PROCESS_NAME))
        return false;
    name[strcspn(name, "\n")] = '\0';
    return true;
}

bool rri_is_stopped(uint32_t pid, uint64_t pid_namespace)
{
    char path[32];
    char text[128];
    (void)snprintf(path, sizeof path, "/proc/%u/stat", pid);
    if (pid_namespace != rri_own_pid_namespace() || !rri_read_text(path, text, sizeof text))
        return false;
    /* "pid (name) state ...", where the name may hold brackets. */
    const char *end = strrchr(text, ')');
    return end && end[1] == ' ' && (end[2] == 'T' || end[2] == 't');
}

int rri_entropy(uint64_t *bits)
{
    while (getrandom(bits, sizeof *bits, 0) != sizeof *bits) {
        if (errno != EINTR)
            return rri_fail_system("cannot get random bytes");
    }
    return RR_OK;
}

enum rri_simd rri_simd(void)
{
#if defined(__x86_64__)
    const char *cap = secure_getenv("REPLAYRING_SIMD");
    if (!__builtin_cpu_supports("avx2") || (cap && strcmp(cap, "portable") == 0))
        return RRI_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || (cap && strcmp(cap, "avx2") == 0))
        return RRI_AVX2;
    return RRI_AVX512;
#else
    return RRI_PORTABLE;
#endif
}

void rri_name_host(char *name, size_t size)
{
    struct utsname host = {0};
    (void)uname(&host);
    memset(name, 0, size);
    memcpy(name, host.nodename, strnlen(host.nodename, size));
}
