/* The library's locks, held across a fork so that a child never inherits one taken. */
#include <pthread.h>

#include "context.h"

static pthread_mutex_t locks[SB_LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER,
                                               PTHREAD_MUTEX_INITIALIZER};

void sb_lock(sb_lock_name name) {
    pthread_mutex_lock(&locks[name]);
}

void sb_unlock(sb_lock_name name) {
    pthread_mutex_unlock(&locks[name]);
}

static void lock_all(void) {
    sb_lock(SB_LOADER_LOCK);
    sb_lock(SB_TABLE_LOCK);
}

static void unlock_all(void) {
    sb_unlock(SB_TABLE_LOCK);
    sb_unlock(SB_LOADER_LOCK);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
