// Runs recorded CUDA launches again, and checks their outputs. It needs no CUDA toolkit.
//
//     make && ./reproducer [DRIVER [RTOL [ATOL]]]
//
// Run it in this folder. It exits with 0 if the outputs match, 1 if they differ or a launch fails,
// and 2 if it cannot get that far. The launches are at the end of this file.
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Address;
typedef void *Handle;
typedef struct { unsigned grid[3], block[3], shared; } Shape;
typedef struct { unsigned id, padding; _Alignas(8) unsigned char value[64]; } Attribute;
typedef struct { Shape shape; Handle stream; const Attribute *attributes; unsigned count; } Config;
typedef struct { _Alignas(128) unsigned char bytes[128]; } TensorMap;

// Device memory, with its bytes before the launch and those expected after it.
typedef struct { Address address; size_t size; unsigned char *before, *after; } Buffer;

// A number within an element. Padding and addresses are in no member. A list ends with size 0.
typedef enum { EXACT, SIGNED, F16, BF16, F32, F64 } Kind;
typedef struct { size_t offset, size; Kind kind; } Member;

#define SHAPE unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned
#define TENSOR TensorMap *, int, unsigned, Address, const uint64_t *, const uint64_t *
#define CALLS(X) \
    X(cuInit, unsigned) \
    X(cuDevicePrimaryCtxRetain, Handle *, int) \
    X(cuCtxSetCurrent, Handle) \
    X(cuCtxSetLimit, int, size_t) \
    X(cuCtxSynchronize, void) \
    X(cuModuleLoad, Handle *, const char *) \
    X(cuModuleUnload, Handle) \
    X(cuModuleGetFunction, Handle *, Handle, const char *) \
    X(cuModuleGetGlobal_v2, Address *, size_t *, Handle, const char *) \
    X(cuFuncSetAttribute, Handle, int, int) \
    X(cuMemAlloc_v2, Address *, size_t) \
    X(cuMemFree_v2, Address) \
    X(cuMemcpyHtoD_v2, Address, const void *, size_t) \
    X(cuMemcpyDtoH_v2, void *, Address, size_t) \
    X(cuLaunchKernel, Handle, SHAPE, Handle, void **, void **) \
    X(cuLaunchCooperativeKernel, Handle, SHAPE, Handle, void **) \
    X(cuLaunchKernelEx, const Config *, Handle, void **, void **) \
    X(cuTensorMapEncodeTiled, TENSOR, const unsigned *, const unsigned *, int, int, int, int) \
    X(cuTensorMapEncodeIm2col, TENSOR, const int *, const int *, unsigned, unsigned, const unsigned *, int, int, int, int) \
    X(cuTensorMapEncodeIm2colWide, TENSOR, int, int, unsigned, unsigned, const unsigned *, int, int, int, int, int)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
CALLS(DECLARE)

#define STOP(status, ...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(status))
#define CALL(status, name, ...) do { \
        if (!name) STOP(2, "the driver lacks " #name); \
        int result = name(__VA_ARGS__); \
        if (result) STOP(status, #name " gave error %d", result); \
    } while (0)

static double rtol, atol_;
static int has_differences;

// What the current launch holds.
static struct Held { Buffer buffer; Address allocation; struct Held *next; } *held;
static Handle module;

void open_driver(int count, char **words) {
    void *driver = dlopen(count > 1 ? words[1] : "libcuda.so.1", RTLD_NOW);
    if (!driver) STOP(2, "%s; name a driver as the first argument", dlerror());
#define FIND(name, ...) *(void **)&name = dlsym(driver, #name);
    CALLS(FIND)
    rtol = count > 2 ? atof(words[2]) : 0;
    atol_ = count > 3 ? atof(words[3]) : 0;
    Handle context;
    CALL(2, cuInit, 0);
    CALL(2, cuDevicePrimaryCtxRetain, &context, 0);
    CALL(2, cuCtxSetCurrent, context);
}

Handle load_kernel(const char *path, const char *name) {
    Handle kernel;
    CALL(2, cuModuleLoad, &module, path);
    CALL(2, cuModuleGetFunction, &kernel, module, name);
    return kernel;
}

unsigned char *read_file(const char *path, size_t size) {
    FILE *file = fopen(path, "rb");
    unsigned char *bytes = malloc(size + 1);
    if (!file || !bytes || fread(bytes, 1, size + 1, file) != size) STOP(2, "cannot read %zu bytes from %s", size, path);
    fclose(file);
    return bytes;
}

// Makes a buffer: the module's variable of this name, or else new memory that is `skew` bytes past
// a multiple of 1024, as the recorded memory was.
Buffer *buffer(const char *variable, size_t size, size_t skew, const char *before, const char *after) {
    struct Held *new = calloc(1, sizeof *new);
    if (!new) STOP(2, "out of memory");
    *new = (struct Held){{0, size, read_file(before, size), after ? read_file(after, size) : NULL}, 0, held};
    held = new;
    size_t found = 0;
    if (!variable || cuModuleGetGlobal_v2(&new->buffer.address, &found, module, variable)) {
        CALL(2, cuMemAlloc_v2, &new->allocation, size + 1024);
        new->buffer.address = new->allocation + (skew - new->allocation) % 1024;
    } else if (found != size) {
        STOP(2, "a variable has %zu bytes, and had %zu", found, size);
    }
    return &new->buffer;
}

// Writes an address over the recorded one.
void point(unsigned char *place, Address address) { memcpy(place, &address, sizeof address); }

#define ENCODE(place, form, ...) do { \
        TensorMap map; \
        CALL(2, cuTensorMapEncode##form, &map, __VA_ARGS__); \
        memcpy(place, &map, sizeof map); \
    } while (0)

void launch(Handle kernel, Config config, int is_cooperative, void **arguments) {
    for (struct Held *one = held; one; one = one->next)
        CALL(2, cuMemcpyHtoD_v2, one->buffer.address, one->buffer.before, one->buffer.size);
    unsigned *g = config.shape.grid, *b = config.shape.block, shared = config.shape.shared;
    if (is_cooperative) CALL(1, cuLaunchCooperativeKernel, kernel, g[0], g[1], g[2], b[0], b[1], b[2], shared, NULL, arguments);
    else if (config.count) CALL(1, cuLaunchKernelEx, &config, kernel, arguments, NULL);
    else CALL(1, cuLaunchKernel, kernel, g[0], g[1], g[2], b[0], b[1], b[2], shared, NULL, arguments, NULL);
    int result = cuCtxSynchronize();
    if (result) STOP(1, "the kernel failed with error %d", result);
}

double number(const unsigned char *bytes, Member member) {
    union { uint64_t bits; float f32; double f64; } value = {0};
    size_t size = member.size < 8 ? member.size : 8, unused = 64 - 8 * size;
    memcpy(&value, bytes, size);
    int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
    switch (member.kind) {
    case SIGNED: return (int64_t)(value.bits << unused) >> unused;
    case F16:
        return (value.bits >> 15 ? -1 : 1) *
               (exponent == 31 ? (fraction ? NAN : INFINITY) : exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24));
    case BF16: value.bits <<= 16; return value.f32;
    case F32: return value.f32;
    case F64: return value.f64;
    default: return value.bits;
    }
}

int are_close(double expected, double actual) {
    if (isfinite(expected) && isfinite(actual)) return fabs(expected - actual) <= atol_ + rtol * fabs(expected);
    return expected == actual || (isnan(expected) && isnan(actual));
}

// Compares `total` elements, from `offset` in the buffer on. The first has the number `first`.
void check(const char *what, const Buffer *buffer, size_t offset, long long first, size_t total, size_t stride, const Member *members) {
    unsigned char *actual = malloc(total * stride), *expected = buffer->after + offset;
    if (!actual) STOP(2, "out of memory");
    CALL(2, cuMemcpyDtoH_v2, actual, buffer->address + offset, total * stride);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        for (const Member *member = members; member->size; member++) {
            size_t at = i * stride + member->offset;
            if (!memcmp(expected + at, actual + at, member->size)) continue;
            double wanted = number(expected + at, *member), got = number(actual + at, *member);
            if (member->kind >= F16 && are_close(wanted, got)) continue;
            if (!count++) printf("%s, element %lld is %.9g, expected %.9g", what, first + (long long)i, got, wanted);
            break;
        }
    }
    if (count) printf("; %zu of %zu differ (%.2f%%)\n", count, total, 100.0 * count / total);
    has_differences |= count > 0;
    free(actual);
}

void release(void) {
    for (struct Held *next; held; held = next) {
        next = held->next;
        if (held->allocation) CALL(2, cuMemFree_v2, held->allocation);
        free(held->buffer.before);
        free(held->buffer.after);
        free(held);
    }
    CALL(2, cuModuleUnload, module);
}

int verdict(void) {
    puts(has_differences ? "FAILED" : "passed");
    return has_differences;
}
