/* The library's locks, held across a fork so that a child never inherits one taken. */
#include "context.h"

pthread_mutex_t sb_loader_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t sb_table_lock = PTHREAD_MUTEX_INITIALIZER;

void sb_unlock(sb_held_lock *lock) {
    pthread_mutex_unlock(*lock);
}

static void lock_all(void) {
    pthread_mutex_lock(&sb_loader_lock);
    pthread_mutex_lock(&sb_table_lock);
}

static void unlock_all(void) {
    pthread_mutex_unlock(&sb_table_lock);
    pthread_mutex_unlock(&sb_loader_lock);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
