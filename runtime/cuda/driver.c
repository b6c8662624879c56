#include "runtime/cuda/driver.h"

#include <string.h>

static cudaError_t gradc_find_in_driver(const char *name, void *entry)
{
    void *address = NULL;
#if CUDART_VERSION >= 12050
    const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, NULL);
#else
    const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#endif
    memcpy(entry, &address, sizeof address);
    return error == cudaSuccess && !address ? cudaErrorCallRequiresNewerDriver : error;
}

GRADC_FN cudaError_t gradc_find_driver(gradc_driver *driver)
{
    const struct {
        const char *name;
        void *entry;
    } wanted[] = {
        {"cuDeviceGet", &driver->DeviceGet},
        {"cuDevicePrimaryCtxRetain", &driver->DevicePrimaryCtxRetain},
        {"cuDevicePrimaryCtxRelease", &driver->DevicePrimaryCtxRelease},
        {"cuCtxPushCurrent", &driver->CtxPushCurrent},
        {"cuCtxPopCurrent", &driver->CtxPopCurrent},
        {"cuModuleLoadData", &driver->ModuleLoadData},
        {"cuModuleUnload", &driver->ModuleUnload},
        {"cuModuleGetFunction", &driver->ModuleGetFunction},
        {"cuLaunchKernel", &driver->LaunchKernel},
        {"cuLaunchCooperativeKernel", &driver->LaunchCooperativeKernel},
    };
    cudaError_t error = cudaSuccess;
    for (size_t k = 0; k < sizeof wanted / sizeof *wanted && !driver->found && error == cudaSuccess; k++)
        error = gradc_find_in_driver(wanted[k].name, wanted[k].entry);
    driver->found = error == cudaSuccess;
    return error;
}
