//! The names of nvcc's options. Source: `nvcc --help` of 12.0, 12.4, 12.8, 13.0 and 13.5; a test compares them.

/// The options that take a value, as (long, short).
const VALUED: &[(&str, &str)] = &[
    ("apply-controls", "apply-controls"),
    ("archive-options", "Xarchive"),
    ("archiver-binary", "arbin"),
    ("brief-diagnostics", "brief-diag"),
    ("cicc-options", "Xcicc"),
    ("compiler-bindir", "ccbin"),
    ("compiler-options", "Xcompiler"),
    ("compress-mode", "compress-mode"),
    ("cudadevrt", "cudadevrt"),
    ("cudafe-options", "Xcudafe"),
    ("cudart", "cudart"),
    ("default-stream", "default-stream"),
    ("define-macro", "D"),
    ("dependency-drive-prefix", "ddp"),
    ("dependency-file", "MF"),
    ("dependency-output", "MF"),
    ("dependency-target-name", "MT"),
    ("device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility"),
    ("device-stack-protector", "device-stack-protector"),
    ("diag-error", "diag-error"),
    ("diag-suppress", "diag-suppress"),
    ("diag-warn", "diag-warn"),
    ("dopt", "dopt"),
    ("drive-prefix", "dp"),
    ("entries", "e"),
    ("fatbin-options", "Xfatbin"),
    ("fdevice-sanitize", "fdevice-sanitize"),
    ("fdevice-time-trace", "fdevice-time-trace"),
    ("fdevice-time-trace-granularity", "fdevice-time-trace-granularity"),
    ("fmad", "fmad"),
    ("fmax-errors", "fmax-errors"),
    ("frandom-seed", "frandom-seed"),
    ("ftemplate-backtrace-limit", "ftemplate-backtrace-limit"),
    ("ftemplate-depth", "ftemplate-depth"),
    ("ftz", "ftz"),
    ("generate-code", "gencode"),
    ("gpu-architecture", "arch"),
    ("gpu-code", "code"),
    ("host-linker-script", "hls"),
    ("include-path", "I"),
    ("input-drive-prefix", "idp"),
    ("jump-table-density", "jtd"),
    ("keep-dir", "keep-dir"),
    ("libdevice-directory", "ldir"),
    ("library", "l"),
    ("library-path", "L"),
    ("linker-options", "Xlinker"),
    ("machine", "m"),
    ("maxrregcount", "maxrregcount"),
    ("nvlink-options", "Xnvlink"),
    ("nvprune-options", "Xnvprune"),
    ("Ofast-compile", "Ofc"),
    ("optimization-info", "opt-info"),
    ("optimize", "O"),
    ("options-file", "optf"),
    ("output-directory", "odir"),
    ("output-file", "o"),
    ("pre-include", "include"),
    ("prec-div", "prec-div"),
    ("prec-sqrt", "prec-sqrt"),
    ("ptxas-options", "Xptxas"),
    ("qpp-config", "qpp-config"),
    ("relocatable-device-code", "rdc"),
    ("run-args", "run-args"),
    ("sanitize", "sanitize"),
    ("split-compile", "split-compile"),
    ("split-compile-extended", "split-compile-extended"),
    ("static-global-template-stub", "static-global-template-stub"),
    ("std", "std"),
    ("stdlib", "stdlib"),
    ("system-include", "isystem"),
    ("target-directory", "target-dir"),
    ("threads", "t"),
    ("tile-preview", "tile-preview"),
    ("tileiras-options", "Xtileiras"),
    ("time", "time"),
    ("undefine-macro", "U"),
    ("version-ident", "dQ"),
    ("Werror", "Werror"),
    ("x", "x"),
];

/// Options that begin like `-l` with a value attached, and are not.
pub const LOOKALIKES: &[&str] = &["lib", "lineinfo", "link", "lto", "ltoir"];

/// The options that say where nvcc stops, and so what it makes. Source: "Options for Specifying the Compilation Phase".
#[rustfmt::skip]
pub const JOBS: &[&str] = &[
    "c", "compile", "dc", "device-c", "dw", "device-w", "dlink", "device-link", "lib", "cuda", "ptx", "cubin", "fatbin",
    "optix-ir", "ltoir", "E", "preprocess", "dryrun",
];

/// The options whose values nvcc hands to another tool as they stand.
pub const PASS_THROUGH: &[&str] =
    &["Xarchive", "Xcicc", "Xcompiler", "Xcudafe", "Xfatbin", "Xlinker", "Xnvlink", "Xnvprune", "Xptxas", "Xtileiras"];

/// The short name of an option that takes a value.
pub fn short_name(name: &str) -> Option<&'static str> {
    VALUED.iter().find(|(long, short)| name == *long || name == *short).map(|(_, short)| *short)
}
