// A stand-in for the driver, as far as cuwhy-trace meets it. Kernels run at once. One whose name holds "stray", or
// that has 13 threads, faults: markers stop, and the next wait reports error 700, as on a GPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define LOAD(path, name) GetProcAddress(LoadLibraryA(path), name)
#else
#include <dlfcn.h>
#define LOAD(path, name) dlsym(dlopen(path, RTLD_NOW), name)
#endif

typedef struct {
    int is_exit;
    const char *function;
    const void *arguments;
    int *status;
    const char *symbol;
    void *context;
} CallbackData;

static void (*subscriber)(void *, int, int, const void *);
static const char *const call_names[] = {"", "cuLaunchKernel", "cuCtxSynchronize", "cuMemAlloc_v2", NULL};
static char watched[4];

static void (*logger)(void *, int, const char *, size_t);
static void *logger_data;
static int faulted, markers;
int fault_code = 700;

static int report(int id, int is_exit, const void *arguments, int status, const char *symbol) {
    CallbackData data = {is_exit, call_names[id], arguments, &status, symbol, &faulted};
    char line[80];
    if (status && logger) logger(logger_data, 0, line, sprintf(line, "Returning %d (ERROR) from %s", status, data.function));
    if (watched[id]) subscriber(NULL, 1, id, &data);
    return status;
}

int cuInit(int flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*initialize)(void) = path ? (int (*)(void))LOAD(path, "InitializeInjection") : NULL;
    return initialize && !initialize();
}

// A function is its name here.
int launch(const char *function, unsigned threads, size_t stream) {
    struct { const char *function; unsigned grid[3], block[3], shared; size_t stream; } arguments = {function, {4, 1, 1}, {threads, 1, 1}, 0, stream};
    report(1, 0, &arguments, 0, function);
    if (threads <= 1024 && (strstr(function, "stray") || threads == 13)) faulted = 1;
    return report(1, 1, &arguments, threads > 1024, function);
}

int cuCtxSynchronize(void) {
    report(2, 0, NULL, 0, NULL);
    return report(2, 1, NULL, faulted ? fault_code : 0, NULL);
}

int cuMemAlloc_v2(void **pointer, size_t bytes) {
    struct { void **pointer; size_t bytes; } arguments = {pointer, bytes};
    report(3, 0, &arguments, 0, NULL);
    return report(3, 1, &arguments, bytes > 1 << 30 ? 2 : bytes ? 0 : 401, NULL);
}

int cuStreamWriteValue32_v2(size_t stream, unsigned *at, unsigned value, unsigned flags) {
    markers++;
    if (!faulted) *at = value;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    static const int values[100] = {0, 1024, 1024, 1024, 64, 2147483647, 65535, 65535, 49152, [12] = 65536, [75] = 9};
    return *value = values[attribute], 0;
}

int cuLogsRegisterCallback(void *callback, void *data, void *handle) {
    return getenv("WITHOUT_LOG") ? 801 : (logger = callback, logger_data = data, 0);
}

int marker_count(void) { return markers; }
int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGetName(char *name, int size, int device) { return strcpy(name, "Stand-in GPU"), 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = 1 << 30, 0; }
int cuMemHostAlloc(void **host, size_t bytes, unsigned flags) { return *host = calloc(1, bytes), 0; }
int cuMemHostGetDevicePointer_v2(void **device, void *host, unsigned flags) { return *device = host, 0; }
int cuCtxPushCurrent_v2(void *context) { return 0; }
int cuStreamQuery(size_t stream) { return faulted ? fault_code : 0; }

// What the stand-in for CUPTI forwards to.
int subscribe(void *callback) { return subscriber ? 39 : (subscriber = callback, 0); }
int call_name(int domain, int id, const char **name) { return domain == 1 && id > 0 && id < 4 ? (*name = call_names[id], 0) : 1; }
int enable(int on, int domain, int id) { return domain == 1 && (watched[id] = on, 0); }
