#include "common/cuda/error_names.h"

#include <fmt/format.h>

namespace kernwire {
namespace {

// Each list has " CODE=NAME " for every error, without the prefix that all its names share. They
// are written out, since Trino's views hold them and must not change with the toolkit.
constexpr std::string_view kRuntimePrefix = "cudaError";
constexpr std::string_view kRuntimeErrors =
    " 1=InvalidValue 2=MemoryAllocation 3=InitializationError 4=CudartUnloading \n"
    " 5=ProfilerDisabled 6=ProfilerNotInitialized 7=ProfilerAlreadyStarted \n"
    " 8=ProfilerAlreadyStopped 9=InvalidConfiguration 12=InvalidPitchValue 13=InvalidSymbol \n"
    " 16=InvalidHostPointer 17=InvalidDevicePointer 18=InvalidTexture 19=InvalidTextureBinding \n"
    " 20=InvalidChannelDescriptor 21=InvalidMemcpyDirection 22=AddressOfConstant \n"
    " 23=TextureFetchFailed 24=TextureNotBound 25=SynchronizationError 26=InvalidFilterSetting \n"
    " 27=InvalidNormSetting 28=MixedDeviceExecution 31=NotYetImplemented \n"
    " 32=MemoryValueTooLarge 34=StubLibrary 35=InsufficientDriver 36=CallRequiresNewerDriver \n"
    " 37=InvalidSurface 43=DuplicateVariableName 44=DuplicateTextureName \n"
    " 45=DuplicateSurfaceName 46=DevicesUnavailable 49=IncompatibleDriverContext \n"
    " 52=MissingConfiguration 53=PriorLaunchFailure 65=LaunchMaxDepthExceeded \n"
    " 66=LaunchFileScopedTex 67=LaunchFileScopedSurf 68=SyncDepthExceeded \n"
    " 69=LaunchPendingCountExceeded 98=InvalidDeviceFunction 100=NoDevice 101=InvalidDevice \n"
    " 102=DeviceNotLicensed 103=SoftwareValidityNotEstablished 127=StartupFailure \n"
    " 200=InvalidKernelImage 201=DeviceUninitialized 205=MapBufferObjectFailed \n"
    " 206=UnmapBufferObjectFailed 207=ArrayIsMapped 208=AlreadyMapped \n"
    " 209=NoKernelImageForDevice 210=AlreadyAcquired 211=NotMapped 212=NotMappedAsArray \n"
    " 213=NotMappedAsPointer 214=ECCUncorrectable 215=UnsupportedLimit 216=DeviceAlreadyInUse \n"
    " 217=PeerAccessUnsupported 218=InvalidPtx 219=InvalidGraphicsContext \n"
    " 220=NvlinkUncorrectable 221=JitCompilerNotFound 222=UnsupportedPtxVersion \n"
    " 223=JitCompilationDisabled 224=UnsupportedExecAffinity 225=UnsupportedDevSideSync \n"
    " 226=Contained 300=InvalidSource 301=FileNotFound 302=SharedObjectSymbolNotFound \n"
    " 303=SharedObjectInitFailed 304=OperatingSystem 400=InvalidResourceHandle \n"
    " 401=IllegalState 402=LossyQuery 500=SymbolNotFound 600=NotReady 700=IllegalAddress \n"
    " 701=LaunchOutOfResources 702=LaunchTimeout 703=LaunchIncompatibleTexturing \n"
    " 704=PeerAccessAlreadyEnabled 705=PeerAccessNotEnabled 708=SetOnActiveProcess \n"
    " 709=ContextIsDestroyed 710=Assert 711=TooManyPeers 712=HostMemoryAlreadyRegistered \n"
    " 713=HostMemoryNotRegistered 714=HardwareStackError 715=IllegalInstruction \n"
    " 716=MisalignedAddress 717=InvalidAddressSpace 718=InvalidPc 719=LaunchFailure \n"
    " 720=CooperativeLaunchTooLarge 721=TensorMemoryLeak 800=NotPermitted 801=NotSupported \n"
    " 802=SystemNotReady 803=SystemDriverMismatch 804=CompatNotSupportedOnDevice \n"
    " 805=MpsConnectionFailed 806=MpsRpcFailure 807=MpsServerNotReady 808=MpsMaxClientsReached \n"
    " 809=MpsMaxConnectionsReached 810=MpsClientTerminated 811=CdpNotSupported \n"
    " 812=CdpVersionMismatch 900=StreamCaptureUnsupported 901=StreamCaptureInvalidated \n"
    " 902=StreamCaptureMerge 903=StreamCaptureUnmatched 904=StreamCaptureUnjoined \n"
    " 905=StreamCaptureIsolation 906=StreamCaptureImplicit 907=CapturedEvent \n"
    " 908=StreamCaptureWrongThread 909=Timeout 910=GraphExecUpdateFailure 911=ExternalDevice \n"
    " 912=InvalidClusterSize 913=FunctionNotLoaded 914=InvalidResourceType \n"
    " 915=InvalidResourceConfiguration 999=Unknown \n";

constexpr std::string_view kDriverPrefix = "CUDA_ERROR_";
constexpr std::string_view kDriverErrors =
    " 1=INVALID_VALUE 2=OUT_OF_MEMORY 3=NOT_INITIALIZED 4=DEINITIALIZED 5=PROFILER_DISABLED \n"
    " 6=PROFILER_NOT_INITIALIZED 7=PROFILER_ALREADY_STARTED 8=PROFILER_ALREADY_STOPPED \n"
    " 34=STUB_LIBRARY 36=CALL_REQUIRES_NEWER_DRIVER 46=DEVICE_UNAVAILABLE 100=NO_DEVICE \n"
    " 101=INVALID_DEVICE 102=DEVICE_NOT_LICENSED 200=INVALID_IMAGE 201=INVALID_CONTEXT \n"
    " 202=CONTEXT_ALREADY_CURRENT 205=MAP_FAILED 206=UNMAP_FAILED 207=ARRAY_IS_MAPPED \n"
    " 208=ALREADY_MAPPED 209=NO_BINARY_FOR_GPU 210=ALREADY_ACQUIRED 211=NOT_MAPPED \n"
    " 212=NOT_MAPPED_AS_ARRAY 213=NOT_MAPPED_AS_POINTER 214=ECC_UNCORRECTABLE \n"
    " 215=UNSUPPORTED_LIMIT 216=CONTEXT_ALREADY_IN_USE 217=PEER_ACCESS_UNSUPPORTED \n"
    " 218=INVALID_PTX 219=INVALID_GRAPHICS_CONTEXT 220=NVLINK_UNCORRECTABLE \n"
    " 221=JIT_COMPILER_NOT_FOUND 222=UNSUPPORTED_PTX_VERSION 223=JIT_COMPILATION_DISABLED \n"
    " 224=UNSUPPORTED_EXEC_AFFINITY 225=UNSUPPORTED_DEVSIDE_SYNC 226=CONTAINED \n"
    " 300=INVALID_SOURCE 301=FILE_NOT_FOUND 302=SHARED_OBJECT_SYMBOL_NOT_FOUND \n"
    " 303=SHARED_OBJECT_INIT_FAILED 304=OPERATING_SYSTEM 400=INVALID_HANDLE 401=ILLEGAL_STATE \n"
    " 402=LOSSY_QUERY 500=NOT_FOUND 600=NOT_READY 700=ILLEGAL_ADDRESS \n"
    " 701=LAUNCH_OUT_OF_RESOURCES 702=LAUNCH_TIMEOUT 703=LAUNCH_INCOMPATIBLE_TEXTURING \n"
    " 704=PEER_ACCESS_ALREADY_ENABLED 705=PEER_ACCESS_NOT_ENABLED 708=PRIMARY_CONTEXT_ACTIVE \n"
    " 709=CONTEXT_IS_DESTROYED 710=ASSERT 711=TOO_MANY_PEERS \n"
    " 712=HOST_MEMORY_ALREADY_REGISTERED 713=HOST_MEMORY_NOT_REGISTERED \n"
    " 714=HARDWARE_STACK_ERROR 715=ILLEGAL_INSTRUCTION 716=MISALIGNED_ADDRESS \n"
    " 717=INVALID_ADDRESS_SPACE 718=INVALID_PC 719=LAUNCH_FAILED \n"
    " 720=COOPERATIVE_LAUNCH_TOO_LARGE 721=TENSOR_MEMORY_LEAK 800=NOT_PERMITTED \n"
    " 801=NOT_SUPPORTED 802=SYSTEM_NOT_READY 803=SYSTEM_DRIVER_MISMATCH \n"
    " 804=COMPAT_NOT_SUPPORTED_ON_DEVICE 805=MPS_CONNECTION_FAILED 806=MPS_RPC_FAILURE \n"
    " 807=MPS_SERVER_NOT_READY 808=MPS_MAX_CLIENTS_REACHED 809=MPS_MAX_CONNECTIONS_REACHED \n"
    " 810=MPS_CLIENT_TERMINATED 811=CDP_NOT_SUPPORTED 812=CDP_VERSION_MISMATCH \n"
    " 900=STREAM_CAPTURE_UNSUPPORTED 901=STREAM_CAPTURE_INVALIDATED 902=STREAM_CAPTURE_MERGE \n"
    " 903=STREAM_CAPTURE_UNMATCHED 904=STREAM_CAPTURE_UNJOINED 905=STREAM_CAPTURE_ISOLATION \n"
    " 906=STREAM_CAPTURE_IMPLICIT 907=CAPTURED_EVENT 908=STREAM_CAPTURE_WRONG_THREAD \n"
    " 909=TIMEOUT 910=GRAPH_EXEC_UPDATE_FAILURE 911=EXTERNAL_DEVICE 912=INVALID_CLUSTER_SIZE \n"
    " 913=FUNCTION_NOT_LOADED 914=INVALID_RESOURCE_TYPE 915=INVALID_RESOURCE_CONFIGURATION \n"
    " 916=KEY_ROTATION 999=UNKNOWN \n";

}  // namespace

std::optional<std::string> cuda_error_name(bool is_of_runtime, int64_t code) {
  const std::string_view list = is_of_runtime ? kRuntimeErrors : kDriverErrors;
  const std::string key = fmt::format(" {}=", code);
  const size_t found = list.find(key);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string_view rest = list.substr(found + key.size());
  return fmt::format("{}{}", is_of_runtime ? kRuntimePrefix : kDriverPrefix,
                     rest.substr(0, rest.find(' ')));
}

std::string cuda_error_name_sql(std::string_view call, std::string_view result) {
  const auto look_up = [result](std::string_view prefix, std::string_view list) {
    return fmt::format(
        "'{}' || nullif(split_part(split_part('\n{}', ' ' || CAST({} AS VARCHAR) || '=', 2), ' ', "
        "1), '')",
        prefix, list, result);
  };
  return fmt::format(
      "CASE WHEN coalesce({0}, 0) = 0 THEN NULL\nWHEN {1} LIKE 'cuda%' THEN {2}\n"
      "WHEN {1} LIKE 'cu%' THEN {3} END",
      result, call, look_up(kRuntimePrefix, kRuntimeErrors), look_up(kDriverPrefix, kDriverErrors));
}

}  // namespace kernwire
