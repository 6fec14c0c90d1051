//! The numbers of the CUDA errors that rules tell apart, by the runtime's names: `NO_DEVICE` is `cudaErrorNoDevice`.

macro_rules! statuses {
    ($($name:ident = $code:literal,)+) => {
        $(pub const $name: u32 = $code;)+

        #[test]
        fn each_name_is_the_runtimes() {
            for (name, code) in [$((stringify!($name), $name)),+] {
                let known = super::cuda_error(code).unwrap().runtime_name.unwrap();
                assert_eq!(known.to_ascii_uppercase(), format!("CUDAERROR{}", name.replace('_', "")));
            }
        }
    };
}

statuses! {
    INVALID_VALUE = 1,
    MEMORY_ALLOCATION = 2,
    INITIALIZATION_ERROR = 3,
    CUDART_UNLOADING = 4,
    INVALID_CONFIGURATION = 9,
    INVALID_PITCH_VALUE = 12,
    INVALID_SYMBOL = 13,
    INVALID_DEVICE_POINTER = 17,
    INVALID_MEMCPY_DIRECTION = 21,
    STUB_LIBRARY = 34,
    INSUFFICIENT_DRIVER = 35,
    DEVICES_UNAVAILABLE = 46,
    INVALID_DEVICE_FUNCTION = 98,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_KERNEL_IMAGE = 200,
    DEVICE_UNINITIALIZED = 201,
    MAP_BUFFER_OBJECT_FAILED = 205,
    NO_KERNEL_IMAGE_FOR_DEVICE = 209,
    ECC_UNCORRECTABLE = 214,
    UNSUPPORTED_LIMIT = 215,
    DEVICE_ALREADY_IN_USE = 216,
    PEER_ACCESS_UNSUPPORTED = 217,
    INVALID_PTX = 218,
    INVALID_GRAPHICS_CONTEXT = 219,
    NVLINK_UNCORRECTABLE = 220,
    UNSUPPORTED_PTX_VERSION = 222,
    OPERATING_SYSTEM = 304,
    INVALID_RESOURCE_HANDLE = 400,
    SYMBOL_NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    LAUNCH_TIMEOUT = 702,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    PEER_ACCESS_NOT_ENABLED = 705,
    SET_ON_ACTIVE_PROCESS = 708,
    ASSERT = 710,
    HOST_MEMORY_ALREADY_REGISTERED = 712,
    HOST_MEMORY_NOT_REGISTERED = 713,
    HARDWARE_STACK_ERROR = 714,
    ILLEGAL_INSTRUCTION = 715,
    MISALIGNED_ADDRESS = 716,
    INVALID_ADDRESS_SPACE = 717,
    INVALID_PC = 718,
    LAUNCH_FAILURE = 719,
    COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    TENSOR_MEMORY_LEAK = 721,
    NOT_SUPPORTED = 801,
    SYSTEM_NOT_READY = 802,
    SYSTEM_DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    STREAM_CAPTURE_INVALIDATED = 901,
    STREAM_CAPTURE_UNJOINED = 904,
    STREAM_CAPTURE_IMPLICIT = 906,
    STREAM_CAPTURE_WRONG_THREAD = 908,
    GRAPH_EXEC_UPDATE_FAILURE = 910,
    INVALID_CLUSTER_SIZE = 912,
    UNKNOWN = 999,
}

/// What can go wrong while a graph is captured.
pub const CAPTURE: std::ops::RangeInclusive<u32> = STREAM_CAPTURE_UNSUPPORTED..=STREAM_CAPTURE_WRONG_THREAD;
