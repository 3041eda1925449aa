/* SB_CHECK_ALL counts in the workspace and waits. SB_CHECK_ARGUMENTS gives the kernels their
 * device's mailbox, which the host reads at no cost whenever it likes. */
#include "checks.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* Above the core's stamp, a serial number tells one call from the next. A kernel may go on posting
 * after the host has reported it, and must not be reported again. All captured calls share the
 * last number, since each replay is a new call. */
enum { SERIAL_SHIFT = SB_CAUSE_BITS + SB_STAMP_BITS, CAPTURED = (1 << (64 - SERIAL_SHIFT)) - 1 };
_Static_assert(SB_MAX_SLOTS <= 1 << SB_CAUSE_BITS, "a cause may be any slot");

enum { MAILBOXES_SIZE = SB_CUDA_MAX_DEVICES * sizeof(sb_mailbox) };

/* Never freed, since a captured graph may outlive this plugin. The memory is ours and only lent to
 * CUDA, so reading it is safe whatever becomes of a device. */
static sb_mailbox *mailboxes;
static bool used[SB_CUDA_MAX_DEVICES];
static uint32_t calls;

static void forget_in_child(void) {
    mailboxes = NULL;
    memset(used, 0, sizeof used);
}

/* A fork must not move the page from under the device. */
static void make_mailboxes(void) {
    void *page =
        mmap(NULL, MAILBOXES_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && pthread_atfork(NULL, NULL, forget_in_child) == 0) {
        madvise(page, MAILBOXES_SIZE, MADV_DONTFORK);
        __atomic_store_n(&mailboxes, page, __ATOMIC_RELEASE);
    }
}

/* It is no work on a stream, so it may happen during a capture, this thread's or another's. */
static cudaError_t lend_mailboxes(void) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    const cudaError_t error = cudaHostRegister(mailboxes, MAILBOXES_SIZE,
                                               cudaHostRegisterPortable | cudaHostRegisterMapped);
    cudaThreadExchangeStreamCaptureMode(&mode);
    (void)cudaGetLastError(); /* or the launch would take it for its own */
    return error == cudaErrorHostMemoryAlreadyRegistered ? cudaSuccess : error;
}

/* The address is asked for each time, because a reset of the device ends the loan. */
static cudaError_t find_mailbox(int32_t device_id, sb_mailbox **on_device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_mailboxes);
    if (!mailboxes || device_id >= SB_CUDA_MAX_DEVICES) {
        return cudaErrorMemoryAllocation;
    }
    if (sb_may_post(device_id) &&
        cudaHostGetDevicePointer((void **)on_device, mailboxes + device_id, 0) == cudaSuccess) {
        return cudaSuccess;
    }
    const cudaError_t error = lend_mailboxes();
    __atomic_store_n(&used[device_id], true, __ATOMIC_RELAXED);
    return error ? error : cudaHostGetDevicePointer((void **)on_device, mailboxes + device_id, 0);
}

bool sb_may_post(int32_t device_id) {
    return __atomic_load_n(&used[device_id], __ATOMIC_RELAXED);
}

static bool take_from(sb_mailbox *mailbox, sb_late_fault *fault) {
    uint64_t reported = __atomic_load_n(&mailbox->reported, __ATOMIC_ACQUIRE);
    uint64_t posted = __atomic_load_n(&mailbox->posted, __ATOMIC_ACQUIRE);
    if (sb_is_same_call(posted, reported)) {
        return false;
    }
    fault->cause = (int32_t)(posted % (1 << SB_CAUSE_BITS));
    fault->stamp = posted % (UINT64_C(1) << SERIAL_SHIFT) >> SB_CAUSE_BITS;
    /* Of several threads, one wins. */
    return posted >> SERIAL_SHIFT == CAPTURED
               ? __sync_bool_compare_and_swap(&mailbox->posted, posted, reported)
               : __sync_bool_compare_and_swap(&mailbox->reported, reported, posted);
}

bool sb_take_late_fault(int32_t device_id, sb_late_fault *fault) {
    sb_mailbox *all = __atomic_load_n(&mailboxes, __ATOMIC_ACQUIRE);
    const int32_t last = device_id < 0 ? SB_CUDA_MAX_DEVICES - 1 : device_id;
    for (int32_t id = device_id < 0 ? 0 : device_id; all && id <= last && id < SB_CUDA_MAX_DEVICES;
         id++) {
        if (sb_may_post(id) && take_from(&all[id], fault)) {
            fault->device_id = id;
            return true;
        }
    }
    return false;
}

static int launch_with_mailbox(const sb_cuda_entry *entry, sb_job *job, bool captured) {
    const uint64_t serial =
        captured ? CAPTURED : 1 + __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED) % (CAPTURED - 1);
    job->stamp = serial << SERIAL_SHIFT | job->stamp << SB_CAUSE_BITS;
    const cudaError_t error = find_mailbox(job->device_id, &job->mailbox);
    return error ? (int)error : entry->launch(job);
}

int sb_copy_and_wait(const sb_job *job, void *to, const void *from, size_t size) {
    const cudaError_t error = cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, job->stream);
    return (int)(error ? error : cudaStreamSynchronize(job->stream));
}

static int add_to_status(const sb_job *job, char *count, char *first) {
    sb_bad_values total = {0, 0};
    int error = sb_copy_and_wait(job, &total.count, count, sizeof total.count);
    error = error ? error : sb_copy_and_wait(job, &total.first, first, sizeof total.first);
    sb_add_bad_values(&total, *job->found);
    error = error ? error : sb_copy_and_wait(job, count, &total.count, sizeof total.count);
    return error ? error : sb_copy_and_wait(job, first, &total.first, sizeof total.first);
}

/* The caller's status may hold earlier faults, so the kernels count in one of our own. */
static int launch_and_wait(const sb_cuda_entry *entry, sb_job *job) {
    char *callers = job->status;
    const int64_t stride = job->status_stride;
    job->status = job->workspace;
    job->status_stride = sizeof(int64_t);
    job->workspace = job->status + SB_CUDA_STATUS_SIZE;
    int error = (int)cudaMemsetAsync(job->status, 0, sizeof *job->found, job->stream);
    error = error ? error : entry->launch(job);
    error = error ? error : sb_copy_and_wait(job, job->found, job->status, sizeof *job->found);
    return error || !callers || job->found->count == 0
               ? error
               : add_to_status(job, callers, callers + stride);
}

int sb_launch_checked(const sb_cuda_entry *entry, const sb_job *job) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t error = cudaStreamIsCapturing(job->stream, &capture);
    if (error) {
        return (int)error;
    }
    sb_job own;
    memcpy(&own, job, offsetof(sb_job, operands) + (size_t)job->slot_count * sizeof(sb_operand));
    const bool captured = capture != cudaStreamCaptureStatusNone;
    return job->check != SB_CHECK_ALL ? launch_with_mailbox(entry, &own, captured)
           : captured                 ? SB_CUDA_CANNOT_WAIT
                                      : launch_and_wait(entry, &own);
}
