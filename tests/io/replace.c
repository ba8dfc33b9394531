/* Saving leaves the old file whole, whatever stops it. */
#include "support/check.h"

#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tensor/io.h>
#include <unistd.h>

static char folder[32];
static int removed;

static void enter_folder(void) {
    (void)snprintf(folder, sizeof folder, "replace-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    removed += place->level;
    return remove(path);
}

/* Returns how many files were in it. */
static int leave_folder(void) {
    removed = 0;
    assert_int_equal(chdir(".."), 0);
    assert_int_equal(nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS), 0);
    return removed;
}

/* Past a limit on file size a write fails as on a full disk, or kills the process in mid-write. */
static int save_under_limit(const char *path, void (*on_limit)(int)) {
    tn_tensor large = tn_zeros(cx, TN_F32, TN_SHAPE(50000));
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGXFSZ, on_limit);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
        tn_status status = tn_save(path, NULL, &large, 1);
        _exit(strstr(tn_error_message(cx), "File too large") ? (int)status : 99);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST(a_full_disk_or_a_kill_leaves_the_old_file) {
    const char *const paths[] = {"a.npy", "a.npz", "a.safetensors"};
    tn_tensor old = VECTOR(TN_F32, 1, 2);
    for (size_t i = 0; i < 2 * LENGTH(paths); i++) {
        bool killed = i % 2;
        enter_folder();
        tn_save(paths[i / 2], NULL, &old, 1);
        assert_int_equal(save_under_limit(paths[i / 2], killed ? SIG_DFL : SIG_IGN),
                         killed ? -SIGXFSZ : TN_ERROR_IO);
        assert_same(tn_load(cx, paths[i / 2], NULL), old);
        assert_int_equal(leave_folder(), 1 + killed);
    }
}

TEST(links_and_permissions_are_kept) {
    tn_tensor t = VECTOR(TN_I8, 7);
    struct stat status;
    enter_folder();
    assert_int_equal(symlink("real.npy", "link.npy"), 0);
    tn_write_file(cx, "link.npy", "old", 3);
    assert_int_equal(chmod("real.npy", 0640), 0);
    tn_save("link.npy", NULL, &t, 1);
    assert_same(tn_load(cx, "real.npy", NULL), t);
    assert_int_equal(stat("real.npy", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    tn_save("no/such/folder.npy", NULL, &t, 1);
    assert_error(TN_ERROR_IO, "no/such/folder.npy", "No such file");
    assert_int_equal(leave_folder(), 2);
}

SUITE(CASE(a_full_disk_or_a_kill_leaves_the_old_file), CASE(links_and_permissions_are_kept))
