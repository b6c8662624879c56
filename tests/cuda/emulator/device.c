/* Finding the device, and the names of errors. */
#include "tests/cuda/emulator/device.h"

#include "tests/cuda/emulator/fault.h"

/* The thread's stack of contexts, by their devices. With none, it is on device 0. */
static _Thread_local int stack[8], depth;

int current_device(void)
{
    return stack[depth];
}

void push_device(int device)
{
    if (++depth == sizeof stack / sizeof *stack)
        fault("contexts are pushed and never popped");
    stack[depth] = device;
}

cudaError_t pop_device(void)
{
    if (!depth)
        return refuse(cudaErrorDeviceUninitialized, "no context was pushed");
    depth--;
    return cudaSuccess;
}

cudaError_t make_context(int device)
{
    if (controls.taken_devices >> device & 1)
        return cudaErrorDevicesUnavailable;
    controls.contexts |= INT64_C(1) << device;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    LOCK_CALL();
    *version = (int)controls.driver;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    BEGIN_QUERY();
    *count = (int)controls.devices;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    BEGIN_QUERY();
    *device = current_device();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    BEGIN_QUERY();
    if (device < 0 || device >= controls.devices)
        return fail(cudaErrorInvalidDevice);
    if (make_context(device))
        return fail(cudaErrorDevicesUnavailable);
    stack[depth] = device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    BEGIN_QUERY();
    if (device < 0 || device >= controls.devices)
        return fail(cudaErrorInvalidDevice);
    switch (attribute) {
    case cudaDevAttrMultiProcessorCount: *value = PROCESSORS; break;
    case cudaDevAttrComputeCapabilityMajor: *value = (int)controls.architecture / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = (int)controls.architecture % 10; break;
    case cudaDevAttrCooperativeLaunch: *value = !controls.uncooperative; break;
    }
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid launch configuration";
    case cudaErrorInvalidPitchValue: return "invalid pitch";
    case cudaErrorInvalidMemcpyDirection: return "invalid direction of copy";
    case cudaErrorInsufficientDriver: return "the driver is missing, or older than the runtime";
    case cudaErrorDevicesUnavailable: return "the device is busy or unavailable";
    case cudaErrorInvalidKernelImage: return "the image is invalid";
    case cudaErrorNoKernelImageForDevice: return "no image runs on the device";
    case cudaErrorUnsupportedPtxVersion: return "the PTX is newer than the driver";
    case cudaErrorNoDevice: return "there is no CUDA device";
    case cudaErrorInvalidDevice: return "invalid device number";
    case cudaErrorInvalidResourceHandle: return "invalid handle";
    case cudaErrorIllegalState: return "not possible in the present state";
    case cudaErrorNotSupported: return "not supported";
    case cudaErrorStreamCaptureUnsupported: return "not permitted during a capture";
    case cudaErrorStreamCaptureInvalidated: return "an earlier error spoiled the capture";
    case cudaErrorStreamCaptureMerge: return "two captures would merge";
    case cudaErrorStreamCaptureUnmatched: return "the capture began on another stream";
    case cudaErrorStreamCaptureUnjoined: return "the capture has unjoined work";
    case cudaErrorStreamCaptureIsolation: return "the capture would depend on work outside it";
    case cudaErrorStreamCaptureImplicit: return "the NULL stream would depend on a capture";
    case cudaErrorCapturedEvent: return "the event was last recorded in a capture";
    case cudaErrorStreamCaptureWrongThread: return "the capture began on another thread";
    default: return "unknown error";
    }
}
