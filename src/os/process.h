/* What the kernel says of processes and of the processor. */
#ifndef RR_OS_PROCESS_H
#define RR_OS_PROCESS_H

#include "base/base.h"

#define RRI_PROCESS_NAME 16

/* For display only: liveness is a matter of locks. */
struct rri_identity {
    uint32_t pid;
    uint64_t pid_namespace;
    char name[RRI_PROCESS_NAME];
};

struct rri_identity rri_identify_self(void);

bool rri_is_self(uint32_t pid, uint64_t pid_namespace);

/* The host's name, padded with NULs or cut to `size` bytes. */
void rri_name_host(char *name, size_t size);

/* 0 if it cannot be told. */
uint64_t rri_own_pid_namespace(void);

/* In the caller's pid namespace. A zombie exists. */
bool rri_process_exists(uint32_t pid);

/* False if it cannot be told, as from another pid namespace. */
bool rri_name_process(uint32_t pid, uint64_t pid_namespace, char name[RRI_PROCESS_NAME]);

/* False also where it cannot be told, as from another pid namespace. */
bool rri_is_stopped(uint32_t pid, uint64_t pid_namespace);

/* Reads the start of a small file as a string. */
bool rri_read_text(const char *path, char *text, size_t size);

int rri_entropy(uint64_t *bits);

/* The widest vector code that this processor runs, at most what $REPLAYRING_SIMD names. */
enum rri_simd {
    RRI_PORTABLE,
    RRI_AVX2,
    RRI_AVX512,
};
enum rri_simd rri_simd(void);

#endif
