// Uses the stand-in driver as its arguments say, one step for each.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuInit(int flags), cuCtxSynchronize(void), cuMemAlloc_v2(void **pointer, size_t bytes);
int launch(const char *function, unsigned threads, size_t stream), subscribe(void *callback), marker_count(void);

#ifndef _WIN32
#include <pthread.h>

static void *work(void *id) {
    for (int i = 0; i < 20000; i++) {
        if (id == (void *)3 && i == 15000) launch("_Z5strayPi", 32, 0);  // threads
        else launch("_Z4finev", 32, 0);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    for (size_t id = 0; id < 4; id++) pthread_create(&all[id], NULL, work, (void *)id);
    for (size_t id = 0; id < 4; id++) pthread_join(all[id], NULL);
}

static void print_peak_memory(void) {
    char line[200];
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (!strncmp(line, "VmHWM:", 6)) printf("%d\n", atoi(line + 6));
}
#endif

int main(int count, char **steps) {
    void *memory;
    if (getenv("WITH_PROFILER")) subscribe(main);
    cuInit(0);
    while (*++steps) {
#define ON(name) if (!strcmp(*steps, name))
        ON("fine") launch("_Z4finev", 32, 0);
        ON("side") launch("_Z4sidev", 32, 0x100);
        ON("stray") launch("_Z5strayPi", 32, 0);  // stray
        ON("wide") launch("_Z4widev", 2048, 0);  // wide
        ON("wait") cuCtxSynchronize();
        ON("huge") cuMemAlloc_v2(&memory, 1ull << 40);  // huge
        ON("small") cuMemAlloc_v2(&memory, 1);
        ON("odd") cuMemAlloc_v2(&memory, 0);  // odd
        ON("many") for (int i = 0; i < 1000000; i++) launch("_Z4finev", 32, 0x100 + i % 100);
        ON("plain") for (int i = 0; i < 10001; i++) launch("_ZN2at6native13reduce_kernelEv", 32, 0);
        ON("unlucky") for (int i = 0; i < 9; i++) launch("_ZN2at6native18elementwise_kernelEv", i == 3 ? 13 : 32, 0);
        ON("markers") printf("%d\n", marker_count());
        ON("failures") for (int i = 0; i < 100000; i++) launch("_Z4widev", 2048, 0);
        ON("echo") for (int c; (c = getchar()) != EOF;) putchar(c);
        ON("abort") abort();
        ON("fail") return 3;
#ifndef _WIN32
        ON("kill") raise(SIGKILL);
        ON("crash") raise(SIGSEGV);
        ON("threads") threads();
        ON("peak") print_peak_memory();
#endif
    }
}
