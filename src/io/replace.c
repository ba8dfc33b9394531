/* Replacing a file atomically: write a new one beside it, sync that, and rename it. */
#include "io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

bool tn_refuse_write(const tn_source *target) {
    return tn_source_refuse(target, "cannot write: %s", strerror(errno));
}

bool tn_write_bytes(const tn_source *target, FILE *stream, const void *bytes, size_t size) {
    return size == 0 || fwrite(bytes, 1, size, stream) == size || tn_refuse_write(target);
}

/* Puts `name` in the place of a path's last part, or of all of it if `name` is absolute. */
static bool set_last_part(char path[PATH_MAX], const char *name) {
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    size_t kept = slash ? (size_t)(slash + 1 - path) : 0;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char final[PATH_MAX]) {
    final[0] = '\0';
    char link[PATH_MAX];
    for (int hops = 0; hops < MOST_LINKS; hops++) {
        if (!set_last_part(final, hops ? link : path))
            return false;
        ssize_t length = readlink(final, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
    }
    errno = ELOOP;
    return false;
}

/* mkstemp would ignore the umask, which a library cannot read without changing it. */
static int create_beside(const char *final, char temporary[PATH_MAX], mode_t mode) {
    static atomic_uint serial;
    int descriptor = -1;
    do {
        char name[48];
        (void)snprintf(name, sizeof name, ".tensor-%ld-%u.tmp", (long)getpid(), serial++);
        memcpy(temporary, final, strlen(final) + 1);
        if (set_last_part(temporary, name))
            descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

/* Closes the descriptor, also on failure. */
static bool fill(const tn_source *target, int descriptor, bool sync, tn_writer *write,
                 const void *job) {
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!stream) {
        tn_refuse_write(target);
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    bool written = write(job, stream) && ((fflush(stream) == 0 && (!sync || !fsync(descriptor))) ||
                                          tn_refuse_write(target));
    return (fclose(stream) == 0 || tn_refuse_write(target)) && written;
}

/* Makes the rename last. Not every file system can, and either file is whole without it. */
static void sync_folder(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
}

/* Only root may give a file away, and a group's rights must not pass to another group. */
static void inherit(int descriptor, const struct stat *old) {
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    (void)fchmod(descriptor, old->st_mode & (same_group ? 0777 : 0707));
}

bool tn_replace_file(const tn_source *target, const char *path, tn_writer *write, const void *job) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* A pipe or a device has no old content to keep, and must stay what it is. */
    if (exists && !S_ISREG(old.st_mode))
        return fill(target, open(path, O_WRONLY | O_CLOEXEC), false, write, job);
    char final[PATH_MAX], temporary[PATH_MAX];
    if ((exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) || !follow_links(path, final))
        return tn_refuse_write(target);
    int descriptor = create_beside(final, temporary, exists ? 0600 : 0666);
    if (descriptor < 0)
        return tn_refuse_write(target);
    if (exists)
        inherit(descriptor, &old);
    if (fill(target, descriptor, true, write, job) &&
        (rename(temporary, final) == 0 || tn_refuse_write(target))) {
        sync_folder(final);
        return true;
    }
    unlink(temporary);
    return false;
}

typedef struct {
    tn_source target;
    const void *bytes;
    size_t size;
} plain_job;

static bool write_plain(const void *argument, FILE *stream) {
    const plain_job *job = argument;
    return tn_write_bytes(&job->target, stream, job->bytes, job->size);
}

tn_status tn_write_file(tn_context *cx, const char *path, const void *bytes, size_t size) {
    if (!path || (!bytes && size))
        return tn_fail(cx, TN_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__,
                       path ? "bytes" : "path");
    plain_job job = {tn_source_named(cx, __func__, path), bytes, size};
    if (!tn_error(cx))
        tn_replace_file(&job.target, path, write_plain, &job);
    return tn_error(cx);
}
