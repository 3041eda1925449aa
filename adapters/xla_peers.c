#include "xla_peers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A device that has made a call. */
typedef struct arrival {
    struct arrival *next;
    int64_t run, meeting;
    const XLA_FFI_Api *api;
    XLA_FFI_Future *future;
    named_call outcome; /* only its code and message */
} arrival;

typedef struct {
    int64_t run;
    bool fails;
} verdict;

/* More runs than XLA lets one device get ahead of another. */
enum { RECENT_RUNS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arrival *waiting;
static verdict recent[RECENT_RUNS];
static size_t run_count;
static named_call last_failure;

XLA_FFI_Error *error_of(const XLA_FFI_Api *api, const named_call *named) {
    const sb_code code = named->code;
    XLA_FFI_Error_Create_Args error = {
        XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, named->message,
        code == SB_BAD_VALUE || code == SB_BAD_TYPE || code == SB_CHECK_FAILED
            ? XLA_FFI_Error_Code_INVALID_ARGUMENT
        : code == SB_NOT_FOUND ? XLA_FFI_Error_Code_NOT_FOUND
        : code == SB_NO_MEMORY ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                               : XLA_FFI_Error_Code_INTERNAL};
    return code == SB_OK ? NULL : api->XLA_FFI_Error_Create(&error);
}

void discard_error(const XLA_FFI_Api *api, XLA_FFI_Error *error) {
    XLA_FFI_Error_Destroy_Args args = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error};
    if (error) {
        api->XLA_FFI_Error_Destroy(&args);
    }
}

static int64_t run_of(const XLA_FFI_CallFrame *frame) {
    XLA_FFI_RunId_Get_Args args = {XLA_FFI_RunId_Get_Args_STRUCT_SIZE, NULL, frame->ctx};
    discard_error(frame->api, frame->api->XLA_FFI_RunId_Get(&args));
    return args.run_id;
}

static void copy_failure(named_call *to, const named_call *from) {
    if (from->code != SB_OK && to != from) {
        to->code = from->code;
        memcpy(to->message, from->message, sizeof to->message);
    }
}

static void *release(void *data) {
    arrival *peer = data;
    XLA_FFI_Future_SetError_Args failure = {XLA_FFI_Future_SetError_Args_STRUCT_SIZE, NULL,
                                            peer->future, error_of(peer->api, &peer->outcome)};
    XLA_FFI_Future_SetAvailable_Args success = {XLA_FFI_Future_SetAvailable_Args_STRUCT_SIZE, NULL,
                                                peer->future};
    discard_error(peer->api, failure.error ? peer->api->XLA_FFI_Future_SetError(&failure)
                                           : peer->api->XLA_FFI_Future_SetAvailable(&success));
    free(peer);
    return NULL;
}

/* XLA goes on with a device's program on the thread that releases it, and may block that in a
 * collective. So each needs its own. */
static void start_thread(void *(*function)(void *), void *data) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, data) == 0) {
        pthread_detach(thread);
    } else {
        function(data);
    }
}

static void release_all(arrival *peers, const named_call *outcome) {
    for (arrival *next = NULL; peers; peers = next) {
        next = peers->next;
        copy_failure(&peers->outcome, outcome);
        start_thread(release, peers);
    }
}

/* Takes those of a run that wait at a meeting, or with 0 at any, off the list. Needs the lock. */
static arrival *take_waiting(int64_t run, int64_t meeting) {
    arrival *taken = NULL;
    for (arrival **link = &waiting; *link;) {
        arrival *each = *link;
        if (each->run == run && (meeting == 0 || each->meeting == meeting)) {
            *link = each->next;
            each->next = taken;
            taken = each;
        } else {
            link = &each->next;
        }
    }
    return taken;
}

/* NULL for a run that is not among the recent ones. Needs the lock. */
static verdict *verdict_on(int64_t run) {
    for (size_t age = 0; age < run_count && age < RECENT_RUNS; age++) {
        verdict *each = &recent[(run_count - 1 - age) % RECENT_RUNS];
        if (each->run == run) {
            return each;
        }
    }
    return NULL;
}

static verdict *add_verdict(int64_t run, bool fails) {
    verdict *added = &recent[run_count++ % RECENT_RUNS];
    *added = (verdict){run, fails};
    return added;
}

/* While a call waits, its device goes on with what does not depend on it, collectives too. An error
 * makes a device skip the rest, so it is held back until the process is idle, or for 5 seconds. */
static void *fail_run(void *data) {
    arrival *peers = data;
    const named_call outcome = peers->outcome;
    for (int round = 0; round < 100; round++) {
        const clock_t before = clock();
        nanosleep(&(struct timespec){0, 50000000}, NULL);
        if (clock() - before < CLOCKS_PER_SEC / 1000) {
            break;
        }
    }
    pthread_mutex_lock(&lock);
    add_verdict(peers->run, true);
    copy_failure(&last_failure, &outcome);
    arrival *others = take_waiting(peers->run, 0);
    pthread_mutex_unlock(&lock);
    release_all(peers, &outcome);
    release_all(others, &outcome);
    return NULL;
}

XLA_FFI_Error *meet_peers(XLA_FFI_CallFrame *frame, named_call *named, int64_t meeting,
                          int64_t devices) {
    const int64_t run = run_of(frame);
    arrival *own = malloc(sizeof *own);
    pthread_mutex_lock(&lock);
    const verdict *known = verdict_on(run);
    if (!own) {
        refuse_call(named, SB_NO_MEMORY, "out of memory");
    } else if (known && known->fails) {
        copy_failure(named, &last_failure);
    }
    int64_t count = 1;
    for (const arrival *each = waiting; each; each = each->next) {
        if (each->run == run && each->meeting == meeting) {
            count++;
            copy_failure(named, &each->outcome);
        }
    }
    arrival *peers = count == devices ? take_waiting(run, meeting) : NULL;
    const bool waits = own && !(known && known->fails) && (!peers || named->code != SB_OK);
    if (waits) {
        XLA_FFI_Future_Create_Args made = {XLA_FFI_Future_Create_Args_STRUCT_SIZE};
        discard_error(frame->api, frame->api->XLA_FFI_Future_Create(&made));
        frame->future = made.future;
        *own = (arrival){peers ? peers : waiting, run, meeting, frame->api, made.future};
        copy_failure(&own->outcome, named);
        waiting = peers ? waiting : own;
    }
    pthread_mutex_unlock(&lock);
    if (waits) {
        if (peers) {
            start_thread(fail_run, own);
        }
        return NULL;
    }
    free(own);
    release_all(peers, named);
    return error_of(frame->api, named);
}

bool run_may_go_on(const XLA_FFI_CallFrame *frame, named_call *named) {
    const int64_t run = run_of(frame);
    pthread_mutex_lock(&lock);
    const verdict *known = verdict_on(run);
    if (!known) {
        known = add_verdict(run, !call_succeeded(&last_failure, sb_poll_checks(adapter_context())));
    }
    const bool fails = known->fails;
    if (fails) {
        copy_failure(named, &last_failure);
    }
    pthread_mutex_unlock(&lock);
    return !fails;
}
