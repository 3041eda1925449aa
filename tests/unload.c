/* Opens the library that its argument names, starts the pool and closes the library, many times.
 * Nothing may stay behind. It is a program of its own because the others link the library. */
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <samebits/samebits.h>

/* The C library fills its caches in the first rounds. */
enum { ROUNDS = 1000, FIRST_ROUNDS = 50, ELEMENTS = 1 << 17 };

static void require(int holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "unload: expected that %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    require(folder != NULL, "/proc is there");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

static int count_threads(void) {
    return count_entries("/proc/self/task");
}

/* A thread that was joined can stay listed for a moment. */
static int threads_come_down_to(int count) {
    for (int tries = 0; tries < 300000 && count_threads() != count; tries++) {
        usleep(100);
    }
    return count_threads() == count;
}

static void run_on_four_threads(const sb_api *api) {
    static float values[ELEMENTS];
    const DLTensor tensor = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, (int64_t[]){ELEMENTS}};
    const sb_value output = sb_tensor_value(&tensor);
    const sb_call call = {sizeof call, .outputs = &output, .output_count = 1};
    sb_context *context = NULL;
    const sb_op *op = NULL;
    const int before = count_threads();
    require(api->context_create(&context) == SB_OK && api->set_threads(context, 4) == SB_OK &&
                api->find_op(context, "uniform", 1, &op) == SB_OK,
            "the library starts");
    require(count_threads() == before, "the pool waits for work before it starts");
    require(api->run(context, op, &call) == SB_OK, "the op runs");
    require(count_threads() == before + 3, "the pool has three threads");
    api->context_destroy(context);
}

static void open_run_and_close(const char *path, int rounds) {
    const int before = count_threads();
    for (int round = 0; round < rounds; round++) {
        void *library = dlopen(path, RTLD_NOW);
        require(library != NULL, "the library opens");
        const sb_api *(*get_api)(uint32_t) = NULL;
        *(void **)&get_api = dlsym(library, "sb_get_api");
        run_on_four_threads(get_api(SB_API_VERSION));
        dlclose(library);
        require(!dlopen(path, RTLD_NOW | RTLD_NOLOAD), "the library is gone");
        require(threads_come_down_to(before), "no thread stays");
    }
}

int main(int argc, char **argv) {
    require(argc == 2, "the argument is the library's path");
    open_run_and_close(argv[1], FIRST_ROUNDS);
    const int files = count_entries("/proc/self/fd");
    const size_t heap = mallinfo2().uordblks;
    open_run_and_close(argv[1], ROUNDS);
    require(count_entries("/proc/self/fd") == files, "no file stays open");
    /* The smallest block has more than 16 bytes. */
    require(mallinfo2().uordblks < heap + (size_t)16 * ROUNDS, "no round leaks");
    const pid_t child = fork();
    int status = 0;
    if (child == 0) {
        _exit(0);
    }
    require(waitpid(child, &status, 0) == child && status == 0, "no fork handler stays");
    return EXIT_SUCCESS;
}
