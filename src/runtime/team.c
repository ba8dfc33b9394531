#include "runtime/team.h"

#include "runtime/machine.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* A waiter spins for some tens of microseconds, and then yields for some hundreds. */
enum { SPINS = 1500, YIELDS = 1000, WORKER_STACK = 1 << 20, JOB_BYTES = 512 };

#define SECONDS_BETWEEN_MOVES 0.25

/* The caller moves a slot from IDLE to OFFERED. Whoever moves it on from there runs the part. */
enum { IDLE, OFFERED, RUNNING, QUIT };
enum { NOWHERE = -2 }; /* sched_getcpu gives -1 if it fails */

typedef struct {
    _Alignas(2 * TN_ALIGNMENT) atomic_int state;
    atomic_bool asleep;
    atomic_int cpu; /* where the worker was last seen, or NOWHERE */
    int part;
    int parts;
    tn_task *task;
    _Atomic(void *) job;
    uint64_t float_mode;
    _Alignas(TN_ALIGNMENT) pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    double left_until; /* it may stay on the caller's CPU until this time */
} worker;

static struct {
    atomic_bool busy; /* its holder owns the fields below */
    bool watches_fork;
    bool cannot_grow;
    int size; /* workers[1] to workers[size] are running */
    worker workers[TN_MAX_THREADS];
} team;

/* Workers take on the caller's rounding and flush-to-zero mode, to give the bits that it would. */
#if defined(__x86_64__)
static uint64_t float_mode(void) {
    return __builtin_ia32_stmxcsr() & ~0x3FU;
}

static void set_float_mode(uint64_t mode) {
    __builtin_ia32_ldmxcsr((unsigned)mode);
}

static void relax(void) {
    __builtin_ia32_pause();
}
#elif defined(__aarch64__)
static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

static void relax(void) {
    __asm__ volatile("isb");
}
#else
#include <fenv.h>

static uint64_t float_mode(void) {
    return (uint64_t)fegetround();
}

static void set_float_mode(uint64_t mode) {
    fesetround((int)mode);
}

static void relax(void) {
}
#endif

static void back_off(int64_t round) {
    if (round < SPINS)
        relax();
    else
        sched_yield();
}

static void show_cpu(worker *self) {
    int cpu = sched_getcpu();
    if (cpu != atomic_load_explicit(&self->cpu, memory_order_relaxed))
        atomic_store_explicit(&self->cpu, cpu, memory_order_relaxed);
}

static int wait_for_work(worker *self) {
    for (int round = 0; round < SPINS + YIELDS; round++) {
        int state = atomic_load_explicit(&self->state, memory_order_acquire);
        if (state != IDLE)
            return state;
        if (round >= SPINS)
            show_cpu(self);
        back_off(round);
    }
    pthread_mutex_lock(&self->mutex);
    atomic_store(&self->asleep, true);
    /* One wake-up is enough even if the offer was withdrawn: more work is likely to follow. */
    if (atomic_load(&self->state) == IDLE)
        pthread_cond_wait(&self->wake, &self->mutex);
    atomic_store(&self->asleep, false);
    pthread_mutex_unlock(&self->mutex);
    return atomic_load(&self->state);
}

static bool claim(worker *slot, int next_state) {
    int offered = OFFERED;
    return atomic_compare_exchange_strong(&slot->state, &offered, next_state);
}

static void *work(void *argument) {
    worker *self = argument;
    while (wait_for_work(self) != QUIT) {
        /* Each line from the caller's cache can take hundreds of nanoseconds; ask for all at once.
         */
        uintptr_t job = (uintptr_t)atomic_load_explicit(&self->job, memory_order_relaxed);
        for (uintptr_t i = 0; i < JOB_BYTES; i += TN_ALIGNMENT)
            __builtin_prefetch((const void *)(job + i)); // NOLINT(performance-no-int-to-ptr)
        if (!claim(self, RUNNING))
            continue;
        if (float_mode() != self->float_mode)
            set_float_mode(self->float_mode);
        self->task(self->job, self->part, self->parts);
        atomic_store_explicit(&self->state, IDLE, memory_order_release);
    }
    return NULL;
}

static void wake(worker *slot) {
    pthread_mutex_lock(&slot->mutex);
    pthread_mutex_unlock(&slot->mutex);
    pthread_cond_signal(&slot->wake);
}

/* Linux often wakes or starts a worker on its caller's CPU, above all in a virtual machine, and
 * takes up to 0.1 s to part them. So that CPU is out of the worker's bounds for a moment. */
static void send_away(worker *slot, int here) {
    cpu_set_t allowed;
    cpu_set_t others;
    bool barred = pthread_getaffinity_np(slot->thread, sizeof allowed, &allowed) == 0;
    if (barred) {
        others = allowed;
        CPU_CLR((size_t)here, &others);
        barred = pthread_setaffinity_np(slot->thread, sizeof others, &others) == 0;
    }
    atomic_store(&slot->cpu, NOWHERE);
    if (atomic_exchange(&slot->asleep, false))
        wake(slot);
    if (barred)
        pthread_setaffinity_np(slot->thread, sizeof allowed, &allowed);
}

/* A worker that keeps coming back has no free CPU to go to, and does less harm where it is. */
static bool is_in_the_way(worker *slot, int here) {
    if (atomic_load_explicit(&slot->cpu, memory_order_relaxed) != here)
        return false;
    double now = tn_seconds();
    if (now < slot->left_until)
        return false;
    slot->left_until = now + SECONDS_BETWEEN_MOVES;
    return true;
}

/* A forked child has none of the workers; it starts its own when it needs them. */
static void forget_workers(void) {
    team.size = 0;
    team.cannot_grow = false;
    atomic_store(&team.busy, false);
}

static bool start_worker(int part) {
    worker *slot = &team.workers[part];
    slot->part = part;
    atomic_store(&slot->state, IDLE);
    atomic_store(&slot->asleep, false);
    atomic_store(&slot->cpu, sched_getcpu());
    pthread_attr_t attributes;
    if (pthread_mutex_init(&slot->mutex, NULL) != 0 || pthread_cond_init(&slot->wake, NULL) != 0 ||
        pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, WORKER_STACK);
    /* The worker inherits this mask, so the host's signals go to the host's threads. */
    sigset_t every;
    sigset_t before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    bool started = pthread_create(&slot->thread, &attributes, work, slot) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_setname_np(slot->thread, "tensor-worker");
    return started;
}

/* Returns how many workers there are for the job. */
static int recruit(int wanted) {
    while (team.size < wanted && !team.cannot_grow) {
        if (!team.watches_fork)
            team.watches_fork = pthread_atfork(NULL, NULL, forget_workers) == 0;
        if (team.watches_fork && team.size + 1 < tn_this_machine()->cpus &&
            start_worker(team.size + 1))
            team.size++;
        else
            team.cannot_grow = true;
    }
    return team.size < wanted ? team.size : wanted;
}

void tn_team_run(tn_task *task, void *job, int parts) {
    bool leading = !atomic_exchange_explicit(&team.busy, true, memory_order_acquire);
    int helpers = leading ? recruit(parts - 1) : 0;
    int here = sched_getcpu();
    for (int i = 1; i <= helpers; i++) {
        worker *slot = &team.workers[i];
        slot->task = task;
        atomic_store_explicit(&slot->job, job, memory_order_relaxed);
        slot->parts = parts;
        slot->float_mode = float_mode();
        /* Without a fence, a worker that is just dozing off may be missed; its part then runs here.
         */
        atomic_store_explicit(&slot->state, OFFERED, memory_order_release);
        if (atomic_load_explicit(&slot->asleep, memory_order_relaxed) || is_in_the_way(slot, here))
            send_away(slot, here);
    }
    task(job, 0, parts);
    for (int i = parts - 1; i > 0; i--)
        if (i > helpers ||
            (atomic_load(&team.workers[i].state) == OFFERED && claim(&team.workers[i], IDLE)))
            task(job, i, parts);
    for (int i = 1; i <= helpers; i++)
        for (int64_t round = 0;
             atomic_load_explicit(&team.workers[i].state, memory_order_acquire) != IDLE; round++)
            back_off(round);
    if (leading)
        atomic_store_explicit(&team.busy, false, memory_order_release);
}

/* Workers must be gone before dlclose unmaps their code. The team stays busy, so that any later job
 * runs on its caller. */
__attribute__((destructor)) static void dismiss_workers(void) {
    if (atomic_exchange(&team.busy, true))
        return;
    for (int i = 1; i <= team.size; i++) {
        atomic_store(&team.workers[i].state, QUIT);
        wake(&team.workers[i]);
        pthread_join(team.workers[i].thread, NULL);
    }
}
