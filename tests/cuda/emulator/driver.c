/* The driver's functions that a program can look up: contexts, and modules, which load and cannot run. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/emulator/device.h"

#define BEGIN_DRIVER_CALL() \
    LOCK_CALL();            \
    if (count_call())       \
    return cudaErrorUnknown

/* A context is the address of its device's count of retains. */
static int retains[MAX_DEVICES];

static int cuDeviceGet(int *device, int number)
{
    BEGIN_DRIVER_CALL();
    *device = number;
    return number < 0 || number >= controls.devices ? cudaErrorInvalidDevice : cudaSuccess;
}

static int cuDevicePrimaryCtxRetain(int **context, int device)
{
    BEGIN_DRIVER_CALL();
    TRY(make_context(device));
    ++*(*context = &retains[device]);
    controls.handles++;
    return cudaSuccess;
}

static int cuDevicePrimaryCtxRelease(int device)
{
    LOCK_CALL();
    if (!retains[device])
        return refuse(cudaErrorDeviceUninitialized, "the context is not retained");
    retains[device]--;
    controls.handles--;
    return cudaSuccess;
}

static int cuCtxPushCurrent(const int *context)
{
    BEGIN_DRIVER_CALL();
    if (!context || !*context)
        return refuse(cudaErrorDeviceUninitialized, "the context is not retained");
    push_device((int)(context - retains));
    return cudaSuccess;
}

static int cuCtxPopCurrent(int **context)
{
    LOCK_CALL();
    *context = &retains[current_device()];
    return pop_device();
}

/* Machine code runs on its own major architecture, from its own minor on. The ABI of CUDA 13 moved the number. */
static cudaError_t check_machine_code(const Elf64_Ehdr *header, int *architecture)
{
    *architecture = (int)(header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
    bool runs = *architecture / 10 == controls.architecture / 10 && *architecture <= controls.architecture;
    return runs ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

/* PTX runs on every later architecture, if the driver is as new as the toolkit that wrote it. */
static cudaError_t check_ptx(const char *text, int *architecture)
{
    const char *release = strstr(text, "release "), *target = strstr(text, ".target sm_");
    if (!release || !target)
        return cudaErrorInvalidKernelImage;
    char *dot;
    long major = strtol(release + strlen("release "), &dot, 10), minor = strtol(dot + 1, NULL, 10);
    *architecture = (int)strtol(target + strlen(".target sm_"), NULL, 10);
    if (1000 * major + 10 * minor > controls.driver)
        return cudaErrorUnsupportedPtxVersion;
    return *architecture <= controls.architecture ? cudaSuccess : cudaErrorInvalidPtx;
}

static int cuModuleLoadData(Handle **module, const void *image)
{
    BEGIN_DRIVER_CALL();
    if (controls.bad_images) {
        controls.bad_images--;
        return cudaErrorInvalidKernelImage;
    }
    int architecture;
    bool ptx = memcmp(image, ELFMAG, SELFMAG) != 0;
    TRY(ptx ? check_ptx(image, &architecture) : check_machine_code(image, &architecture));
    controls.loaded_image = ptx ? -architecture : architecture;
    *module = handle_new(HANDLE_MODULE, sizeof **module);
    return cudaSuccess;
}

static int cuModuleUnload(Handle *module)
{
    LOCK_CALL();
    TRY(check_handle(module, HANDLE_MODULE));
    handle_destroy(module);
    return cudaSuccess;
}

static int refuse_to_run(void)
{
    LOCK_CALL();
    return refuse(cudaErrorNotSupported, "the emulator runs no machine code or PTX");
}

// clang-format off
#define ENTRY(function) {#function, (void (*)(void))(function)}
// clang-format on

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags, enum cudaDriverEntryPointQueryResult *result)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } entries[] = {
        ENTRY(cuDeviceGet),
        ENTRY(cuDevicePrimaryCtxRetain),
        ENTRY(cuDevicePrimaryCtxRelease),
        ENTRY(cuCtxPushCurrent),
        ENTRY(cuCtxPopCurrent),
        ENTRY(cuModuleLoadData),
        ENTRY(cuModuleUnload),
        {"cuModuleGetFunction", (void (*)(void))refuse_to_run},
        {"cuLaunchKernel", (void (*)(void))refuse_to_run},
        {"cuLaunchCooperativeKernel", (void (*)(void))refuse_to_run},
    };
    BEGIN_QUERY();
    if (version > controls.driver || flags || result)
        return refuse(cudaErrorInvalidValue, "the version is past the driver's, or there are flags or a result");
    *function = NULL;
    for (size_t k = 0; k < sizeof entries / sizeof *entries; k++)
        if (!strcmp(name, entries[k].name))
            memcpy(function, &entries[k].function, sizeof *function);
    return cudaSuccess;
}
