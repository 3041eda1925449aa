#include "xla_peers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A device that has made a call. */
typedef struct arrival {
    struct arrival *next;
    int64_t run, meeting;
    const XLA_FFI_Api *api;
    XLA_FFI_Future *future;
    named_call outcome; /* only its code and message */
} arrival;

/* More runs than XLA lets one device get ahead of another. */
enum { RECENT_RUNS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arrival *waiting;
static struct {
    int64_t run;
    bool fails;
} recent[RECENT_RUNS];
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

/* Takes the other arrivals at a meeting off the list, if `own` is the last. Needs the lock. */
static arrival *take_peers(arrival *own, int64_t devices) {
    int64_t count = 1;
    for (const arrival *each = waiting; each; each = each->next) {
        count += each->run == own->run && each->meeting == own->meeting;
    }
    arrival *peers = NULL;
    for (arrival **link = &waiting; count == devices && *link;) {
        arrival *each = *link;
        if (each->run == own->run && each->meeting == own->meeting) {
            *link = each->next;
            each->next = peers;
            peers = each;
            copy_failure(&own->outcome, &each->outcome);
        } else {
            link = &each->next;
        }
    }
    return peers;
}

XLA_FFI_Error *meet_peers(XLA_FFI_CallFrame *frame, const named_call *named, int64_t meeting,
                          int64_t devices) {
    arrival *own = malloc(sizeof *own);
    if (!own) {
        return error_of(frame->api,
                        &(named_call){.code = SB_NO_MEMORY, .message = "out of memory"});
    }
    *own = (arrival){NULL, run_of(frame), meeting, frame->api};
    copy_failure(&own->outcome, named);
    pthread_mutex_lock(&lock);
    arrival *peers = take_peers(own, devices);
    if (!peers) {
        XLA_FFI_Future_Create_Args made = {XLA_FFI_Future_Create_Args_STRUCT_SIZE};
        discard_error(frame->api, frame->api->XLA_FFI_Future_Create(&made));
        frame->future = own->future = made.future;
        own->next = waiting;
        waiting = own;
    }
    pthread_mutex_unlock(&lock);
    if (!peers) {
        return NULL;
    }
    /* XLA goes on with a device's program on the thread that releases it, and may block that in a
     * collective. So each needs its own. */
    for (arrival *each = peers, *next = NULL; each; each = next) {
        next = each->next;
        copy_failure(&each->outcome, &own->outcome);
        pthread_t thread;
        if (pthread_create(&thread, NULL, release, each) == 0) {
            pthread_detach(thread);
        } else {
            release(each);
        }
    }
    XLA_FFI_Error *error = error_of(frame->api, &own->outcome);
    free(own);
    return error;
}

bool run_may_go_on(const XLA_FFI_CallFrame *frame, named_call *named) {
    const int64_t run = run_of(frame);
    pthread_mutex_lock(&lock);
    const size_t known = run_count < RECENT_RUNS ? run_count : RECENT_RUNS;
    size_t age = 0;
    while (age < known && recent[(run_count - 1 - age) % RECENT_RUNS].run != run) {
        age++;
    }
    const size_t place = (age < known ? run_count - 1 - age : run_count++) % RECENT_RUNS;
    if (age == known) {
        recent[place].run = run;
        recent[place].fails = !call_succeeded(&last_failure, sb_poll_checks(adapter_context()));
    }
    const bool fails = recent[place].fails;
    if (fails) {
        copy_failure(named, &last_failure);
    }
    pthread_mutex_unlock(&lock);
    return !fails;
}
