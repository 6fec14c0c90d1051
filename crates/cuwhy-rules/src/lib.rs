//! One rule per cause, and the ranking of their findings.
#![deny(clippy::disallowed_methods)]

#[macro_use]
mod rule;

pub mod advice;
pub mod checkup;
pub mod compare;
mod paraphrase;
mod ranking;
mod symptoms;
pub mod traced;

pub use advice::numbers::counted;
pub use lint::{damage::DAMAGE, lint, lints};
pub use ranking::diagnose;
pub use rule::{Rule, rule, rules};
pub use symptoms::compiler::{missing_headers, too_new_for_torch};
pub use symptoms::linker::{missing_libraries, missing_targets};
pub use symptoms::machine::FAILED_CALL;
pub use symptoms::programs::missing_for_cmake;

// The list of rules. `host.too-new` lives in `host/too_new.rs`, and naming the file here is all that it takes.
mod api {
    mod bad_argument;
    mod capture;
    mod fork;
    mod graphics_interop;
    mod out_of_memory;
}
mod arch {
    mod dropped_by_toolkit;
    mod misspelt;
    mod too_low_for_feature;
    mod too_new_for_toolkit;
    mod undetected;
}
mod binary {
    mod cpu_only;
    mod no_image;
}
mod device {
    mod absent;
    mod bad_ordinal;
    mod busy;
    mod hardware;
    mod hidden;
    mod not_in_container;
}
mod driver {
    mod compat_unsupported;
    mod missing;
    mod not_ready;
    mod too_old;
    mod too_old_for_ptx;
    mod version_mismatch;
    mod wrong_libcuda;
}
mod flags {
    mod cxx_standard;
    mod host_flag_to_nvcc;
    mod incomplete;
    mod misspelt;
    mod not_compiled_as_cuda;
    mod nvcc_option_needed;
    mod quoting;
}
mod host {
    mod env_incomplete;
    mod known_bad_pair;
    mod libc_conflict;
    mod missing;
    mod mixed;
    mod stl_needs_newer_toolkit;
    mod too_new;
    mod too_old;
    mod wrong_target;
}
mod kernel {
    mod assert;
    mod bad_launch;
    mod illegal_address;
    mod resources;
    mod timeout;
}
mod library {
    mod abi;
    mod mixed;
    mod not_found;
}
mod link {
    mod abi;
    mod cuda_library;
    mod device_code;
}
mod lint;
mod none;
mod source {
    mod error;
    mod mangled_paste;
}
mod system {
    mod disk_full;
    mod missing_folder;
    mod out_of_memory;
    mod path;
    mod permission;
    mod variable;
}
mod toolkit {
    mod compiler_bug;
    mod framework_mismatch;
    mod incomplete;
    mod missing;
    mod mixed;
    mod no_vs_integration;
    mod removed_api;
    mod too_old_for_source;
}
mod unknown;
