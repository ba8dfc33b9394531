#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_LIMIT = 1 << 30,
    PIPE_PIECE = 1 << 16,
    SMALLEST_SHARE = 32 << 20,
    MOST_READERS = 8,
    CUT_SHORT = -1
};

tn_source tn_source_named(tn_context *cx, const char *call, const char *path) {
    tn_source source = {.cx = cx, .call = call, .descriptor = -1};
    size_t length = strlen(path);
    if (length < sizeof source.name)
        memcpy(source.name, path, length + 1);
    else
        (void)snprintf(source.name, sizeof source.name, "...%s",
                       path + length - (sizeof source.name - sizeof "..."));
    return source;
}

bool tn_source_fail(const tn_source *source, tn_status status, const char *format, ...) {
    char cause[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    if (source->member && *source->member)
        tn_fail(source->cx, status, "%s: %s: \"%.100s\": %s", source->call, source->name,
                source->member, cause);
    else
        tn_fail(source->cx, status, "%s: %s: %s", source->call, source->name, cause);
    return false;
}

void *tn_source_grow(const tn_source *source, void *block, size_t *capacity, size_t count,
                     size_t item_size) {
    if (block && count <= *capacity)
        return block;
    size_t wanted = count > 2 * *capacity ? count : 2 * *capacity + 1;
    block = reallocarray(block, wanted, item_size);
    if (block)
        *capacity = wanted;
    else
        (void)tn_source_no_memory(source);
    return block;
}

/* Readers go back and forth, which a pipe cannot. */
static bool drain_pipe(tn_source *source) {
    size_t capacity = 0;
    for (ssize_t got = 1; got != 0;) {
        unsigned char *grown =
            tn_source_grow(source, source->piped, &capacity, source->size + PIPE_PIECE, 1);
        if (!grown)
            return false;
        source->bytes = source->piped = grown;
        got = read(source->descriptor, grown + source->size, PIPE_PIECE);
        if (got < 0 && errno != EINTR)
            return tn_source_refuse(source, "%s", strerror(errno));
        source->size += got > 0 ? (uint64_t)got : 0;
        if (source->size > PIPE_LIMIT)
            return tn_source_refuse(source, "the limit for a pipe is 1 GiB; save it as a file");
    }
    close(source->descriptor);
    source->descriptor = -1;
    return true;
}

static bool open_path(tn_source *source, const char *path) {
    struct stat status;
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return tn_source_refuse(source, "%s", strerror(errno));
    if (S_ISFIFO(status.st_mode))
        return drain_pipe(source);
    if (!S_ISREG(status.st_mode))
        return tn_source_refuse(source, "it is a %s, not a file",
                                S_ISDIR(status.st_mode) ? "folder" : "device");
    source->size = (uint64_t)status.st_size;
    return true;
}

bool tn_source_open(tn_source *source, tn_context *cx, tn_origin origin) {
    const char *unnamed = origin.in_memory ? "(memory)" : "(no path)";
    *source = tn_source_named(cx, origin.call, origin.path ? origin.path : unnamed);
    source->bytes = origin.bytes;
    source->size = origin.size;
    if (tn_error(cx))
        return false;
    if (origin.in_memory ? !origin.bytes && origin.size : !origin.path)
        return tn_source_misuse(source, "`%s` is NULL", origin.in_memory ? "bytes" : "path");
    if (origin.path && !open_path(source, origin.path))
        return false;
    return source->size > 0 || tn_source_refuse(source, "the file is empty");
}

void tn_source_close(tn_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source->piped);
    source->descriptor = -1;
    source->bytes = source->piped = NULL;
    source->size = 0;
}

typedef struct {
    char *buffer;
    size_t bytes;
    uint64_t offset;
    pthread_t thread;
    int descriptor;
    int failure; /* 0, errno or CUT_SHORT */
    bool started;
} share;

static void *read_share(void *argument) {
    share *part = argument;
    for (size_t done = 0; done < part->bytes && !part->failure;) {
        ssize_t got = pread(part->descriptor, part->buffer + done, part->bytes - done,
                            (off_t)(part->offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            part->failure = got == 0 ? CUT_SHORT : errno;
    }
    return NULL;
}

/* The host's signals must not land on a thread that it knows nothing of. */
static void start_share(share *part) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    part->started = pthread_create(&part->thread, NULL, read_share, part) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A cached file is read as fast as one core clears pages and copies, so large reads are shared. */
static int read_file(const tn_source *source, uint64_t offset, char *buffer, size_t bytes) {
    size_t count = 1;
    while (count < MOST_READERS && (count + 1) * SMALLEST_SHARE <= bytes &&
           count < (size_t)tn_threads(source->cx))
        count++;
    share parts[MOST_READERS];
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes / count * i;
        parts[i] = (share){.buffer = buffer + start,
                           .bytes = i + 1 < count ? bytes / count : bytes - start,
                           .offset = offset + start,
                           .descriptor = source->descriptor};
        if (i > 0)
            start_share(&parts[i]);
    }
    int failure = 0;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].started)
            pthread_join(parts[i].thread, NULL);
        else
            read_share(&parts[i]);
        failure = failure ? failure : parts[i].failure;
    }
    return failure;
}

bool tn_source_read(const tn_source *source, uint64_t offset, void *buffer, size_t bytes) {
    int failure = 0;
    if (offset > source->size || bytes > source->size - offset)
        failure = CUT_SHORT;
    else if (source->descriptor >= 0)
        failure = read_file(source, offset, buffer, bytes);
    else if (bytes)
        memcpy(buffer, source->bytes + offset, bytes);
    return !failure ||
           tn_source_refuse(source, "%s",
                            failure == CUT_SHORT ? "the file is cut short" : strerror(failure));
}
