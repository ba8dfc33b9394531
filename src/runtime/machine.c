#include "runtime/machine.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static tn_machine machine;

static tn_level probe_level(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return TN_LEVEL_BASELINE;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return wide ? TN_LEVEL_AVX512 : TN_LEVEL_AVX2;
#else
    return TN_LEVEL_BASELINE;
#endif
}

/* The positive number in a column of a cgroup's file, or 0 for "max", -1 or no such file. */
static int64_t read_setting(const char *folder, const char *name, int column) {
    char text[PATH_MAX];
    if (snprintf(text, sizeof text, "%s/%s", folder, name) >= (int)sizeof text)
        return 0;
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    int64_t value = 0;
    char *cursor = fgets(text, sizeof text, file);
    for (int i = 0; cursor && i <= column; i++)
        value = strtoll(cursor, &cursor, 10);
    (void)fclose(file);
    return tn_larger(value, 0);
}

static void obey_limits(int64_t bytes, int64_t quota, int64_t period) {
    if (bytes && (uint64_t)bytes < machine.memory)
        machine.memory = (size_t)bytes;
    if (quota && period)
        machine.cpus = (int)tn_lesser(machine.cpus, tn_larger(quota / period, 1));
}

/* A group is also bound by its ancestors. `controllers` is empty under cgroup version 2. */
static void obey_group(const char *controllers, const char *group) {
    char folder[PATH_MAX];
    int root = snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s", controllers);
    if (snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s/", controllers, group) >= PATH_MAX)
        return;
    for (char *slash = strrchr(folder, '/'); slash - folder >= root; slash = strrchr(folder, '/')) {
        *slash = '\0';
        if (*controllers)
            obey_limits(read_setting(folder, "memory.limit_in_bytes", 0),
                        read_setting(folder, "cpu.cfs_quota_us", 0),
                        read_setting(folder, "cpu.cfs_period_us", 0));
        else
            obey_limits(read_setting(folder, "memory.max", 0), read_setting(folder, "cpu.max", 0),
                        read_setting(folder, "cpu.max", 1));
    }
}

static void obey_cgroups(void) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "cpu") || strstr(controllers, "memory"))
            obey_group(controllers, group);
    }
    (void)fclose(file);
}

static void probe(void) {
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0)
        cpus = CPU_COUNT(&allowed);
#endif
    long cache = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    long pages = sysconf(_SC_PHYS_PAGES);
    machine.level = probe_level();
    machine.cpus = (int)tn_larger(tn_lesser(cpus, TN_MAX_THREADS), 1);
    machine.memory = pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX / 4;
    machine.cache = cache > 0 ? tn_lesser(tn_larger(cache, 256 << 10), 2 << 20) : 512 << 10;
    obey_cgroups();
}

const tn_machine *tn_this_machine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe);
    return &machine;
}

bool tn_address_space_is_limited(void) {
    struct rlimit space;
    struct rlimit data;
    return getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY ||
           getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

double tn_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
